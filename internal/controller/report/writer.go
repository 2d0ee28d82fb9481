// Package report adds a replica's decisions to the record in the ConfigMap that all replicas share.
package report

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/report"
)

const (
	lookEvery = time.Second
	// However many decisions there are, a replica makes one attempt to write in writeEvery, after a burst of a few.
	writeEvery, writeBurst = 20 * time.Second, 10
	// writeTimeout also delays the end of a server whose API server is away.
	writeTimeout = 5 * time.Second
)

// Writer empties a replica's inbox into the record. It is a manager.Runnable.
type Writer struct {
	client client.Client
	key    client.ObjectKey
	inbox  *report.Inbox
	spool  spool

	// writing guards the rest.
	writing sync.Mutex
	last    report.BatchID
	// unconfirmed are the batches that are not known to be in the record. They are sent again unchanged, since a write
	// that has failed may have been stored all the same.
	unconfirmed []report.Batch
	// begun is set once there is known to be a record.
	begun bool
}

// NewWriter takes a client that does not read from a cache, and healthgate's own namespace. spoolFile may be empty.
func NewWriter(ctx context.Context, c client.Client, namespace string, inbox *report.Inbox, spoolFile string) *Writer {
	w := &Writer{
		client: c, key: client.ObjectKey{Namespace: namespace, Name: report.ConfigMapName}, inbox: inbox,
		spool: spool(spoolFile), last: report.BatchID{Writer: rand.Text()},
	}
	var err error
	if w.unconfirmed, err = w.spool.load(); err != nil {
		log.FromContext(ctx).Error(err, "The decisions that the last run could not write are lost to the report", "file", spoolFile)
	}
	return w
}

// NeedLeaderElection is false, because every replica decides.
func (*Writer) NeedLeaderElection() bool { return false }

// Start writes what is due until ctx ends. A failure must not stop admission, so it only shows in the log and in a metric.
func (w *Writer) Start(ctx context.Context) error {
	limiter := flowcontrol.NewTokenBucketRateLimiter(float32(1/writeEvery.Seconds()), writeBurst)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		w.writing.Lock()
		defer w.writing.Unlock()
		if due := !w.begun || len(w.unconfirmed) > 0 || w.inbox.IsDue(time.Now()); !due || !limiter.TryAccept() {
			return
		}
		// While writes fail, new decisions stay in the inbox, which has a bound.
		if len(w.unconfirmed) == 0 {
			w.seal()
		}
		switch err := w.flush(ctx); {
		case err == nil:
			metrics.ReportFailing.Set(0)
		case ctx.Err() == nil:
			log.FromContext(ctx).Error(err, "Could not write the report, and will try again", "configMap", w.key.String())
			metrics.ReportFailing.Set(1)
		}
	}, lookEvery)
	return nil
}

// Close writes all that is left, or else leaves it in the spool file for the next run. It must be called after the last
// review, and so after the manager has stopped.
func (w *Writer) Close(ctx context.Context) {
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.seal(); len(w.unconfirmed) == 0 {
		return
	}
	// The spool comes first, in case the process is killed while it waits for the API server.
	spoolErr := w.spool.save(w.unconfirmed)
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// During an uninstall the ConfigMap and the rights may be gone already, and no further attempt helps.
	mayPass := func(err error) bool {
		return ctx.Err() == nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err)
	}
	switch err := retry.OnError(wait.Backoff{Steps: 4, Duration: time.Second}, mayPass, func() error { return w.flush(ctx) }); {
	case err == nil:
	case spoolErr == nil:
		log.FromContext(ctx).Error(err, "Could not write the report, and have left the last decisions to this pod's next run", "file", w.spool)
	default:
		log.FromContext(ctx).Error(err, "Could not write the report, and the last decisions are lost to it", "spool", spoolErr.Error())
	}
}

// seal makes a batch of what is in the inbox.
func (w *Writer) seal() {
	if entries := w.inbox.Take(); len(entries) > 0 {
		w.last.Number++
		w.unconfirmed = append(w.unconfirmed, report.Batch{BatchID: w.last, Entries: entries})
	}
}

func (w *Writer) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return w.write(ctx) }); err != nil {
		return err
	}
	w.unconfirmed, w.begun = nil, true
	w.spool.remove()
	return nil
}

// write adds the batches that the record lacks. It begins a record if there is none, so that a report without entries can
// say since when there has been nothing.
func (w *Writer) write(ctx context.Context) error {
	var stored corev1.ConfigMap
	if err := w.client.Get(ctx, w.key, &stored); err != nil {
		return fmt.Errorf("reading the chart's ConfigMap: %w", err)
	}
	now := time.Now().UTC().Truncate(time.Second)
	encoded, found := stored.Data[report.ConfigMapKey]
	record, garbled := report.Decode(encoded)
	changed, unnamed := garbled != nil, 0
	if changed {
		record = report.Record{Began: now, Restarted: found}
	}
	for _, batch := range w.unconfirmed {
		if !record.Has(batch.BatchID) {
			changed, unnamed = true, unnamed+record.Add(batch, now)
		}
	}
	if !changed {
		return nil
	}

	updated, err := json.Marshal(record)
	if err != nil {
		return err
	}
	stored.Data, stored.BinaryData = map[string]string{report.ConfigMapKey: string(updated)}, nil
	if err := w.client.Update(ctx, &stored); err != nil {
		return err
	}
	if metrics.ReportUnnamed.Add(float64(unnamed)); found && garbled != nil {
		log.FromContext(ctx).Error(garbled, "The record for the report was garbled, and has begun anew", "configMap", w.key.String())
	}
	return nil
}
