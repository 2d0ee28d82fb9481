package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/andybalholm/brotli"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/test/sandbox"
)

// seedCRDs returns the 23 MiB that Gardener puts on every seed. The comment sets each document apart from any other copy.
func seedCRDs(s *cluster, comment string) (documents []string, _ error) {
	files, err := s.SeedCRDFiles()
	size := 0
	for _, file := range files {
		text, readErr := os.ReadFile(file)
		documents, size, err = append(documents, fmt.Sprintf("---\n%s\n# %s\n", text, comment)), size+len(text), errors.Join(err, readErr)
	}
	if size < 20<<20 {
		return nil, errors.Join(fmt.Errorf("Gardener's example has only %d bytes", size), err)
	}
	return documents, err
}

func compressedSecret(namespace, name string, documents []string) (*corev1.Secret, error) {
	var packed bytes.Buffer
	writer := brotli.NewWriterOptions(&packed, brotli.WriterOptions{Quality: 5, LGWin: 24})
	_, err := writer.Write([]byte(strings.Join(documents, "")))
	err = errors.Join(err, writer.Close())
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Immutable: new(true), Data: map[string][]byte{"data.yaml.br": packed.Bytes()},
	}, err
}

// addSeedCRDs makes a ManagedResource that has applied them, and returns a copy of its Secret with a typo. With each try
// that moves from the last document towards the first.
func (b *bench) addSeedCRDs(ctx context.Context, s *cluster, a addon, try int) (*corev1.Secret, error) {
	documents, err := seedCRDs(s, a.name)
	if err != nil {
		return nil, err
	}
	sound, soundErr := compressedSecret(a.namespace, a.name+"-applied", documents)
	at := (len(documents) - 1) * (max(b.tries-1, 1) - try) / max(b.tries-1, 1)
	if !strings.Contains(documents[at], "\n  names:") {
		return nil, fmt.Errorf("document %d of Gardener's example is no CRD", at)
	}
	documents[at] = strings.Replace(documents[at], "\n  names:", "\n   names:", 1)
	typo, err := compressedSecret(a.namespace, a.name+"-typo", documents)
	return typo, errors.Join(soundErr, err, s.Client.Create(ctx, typo), a.create(ctx, s.Client, s.Client, sound))
}

// largePayload times the denial of one typo in a payload of which no server has seen any document.
func (b *bench) largePayload(ctx context.Context) error {
	s, err := b.start(ctx, "large", seedRole, (*sandbox.Sandbox).AddSeedAPIs)
	if err != nil {
		return err
	}
	defer s.Stop()
	var warned warnings
	c, err := warned.client(s.Config)
	err = errors.Join(err, addUngated(ctx, s, "gated"), s.stopReplicas())
	addons, typos := make([]addon, b.tries), make([]*corev1.Secret, b.tries)
	for try := 0; try < b.tries && err == nil; try++ {
		addons[try] = addon{namespace: "gated", name: fmt.Sprint("crds-", try)}
		typos[try], err = b.addSeedCRDs(ctx, s, addons[try], try)
	}
	if err := errors.Join(err, gate(ctx, s, "gated")); err != nil {
		return err
	}
	if _, err := s.startReplicas(ctx); err != nil {
		return err
	}
	if err := s.awaitHealthy(ctx, "ManagedResource", b.tries); err != nil {
		return err
	}

	times, unjudged := make(samples, b.tries), 0
	for try, a := range addons {
		time.Sleep(3 * time.Second) // A review that has run out of time may still be at work.
		start := time.Now()
		err := c.Patch(ctx, a.resource(), pointTo(typos[try]))
		times[try] = time.Since(start)
		switch {
		case err == nil:
			unjudged++
			say("The typo has passed, with %v", warned.err())
		case !strings.Contains(err.Error(), "payload-undecodable"):
			return err
		}
	}
	leader, follower, err := s.usage()
	b.figures.add("large_payload_seconds", slices.Max(times).Seconds())
	b.figures.add("large_payload_unjudged", float64(unjudged))
	b.figures.add("large_payload_peak_rss_mib", max(leader.PeakMiB, follower.PeakMiB))
	return err
}
