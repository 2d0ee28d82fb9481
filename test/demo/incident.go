package main

import (
	"errors"
	"slices"
	"strings"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
)

// incident goes on from badRelease, which has left three clusters broken.
func incident(p *player) {
	p.act("6. From a broken cluster to its cause, and back")
	p.tell("Three teams are still down. The first calls, and whoever answers knows nothing of what has happened.")
	p.until(answer{1, "CrashLoopBackOff"}, "healthgate", "status", "mr/addon", "-n", cluster(1))

	p.tell("What has changed, and who did it?")
	p.until(answer{0, "dns:1 -> :2-broken"}, "healthgate", "history", "mr/addon", "-n", cluster(1))

	p.tell("One command takes the cluster back to its last healthy payload, through the gate.")
	p.run(answer{0, "rolled back to revision 1"}, "", "healthgate", "rollback", "mr/addon", "-n", cluster(1), "--wait", "--timeout=1m")

	p.tell("Who else has that release?")
	release := p.releaseOf(":2-broken")
	p.until(answer{1, cluster(3)}, "healthgate", "releases", "describe", release)

	p.tell("They go back together. On a terminal, the command would ask first.")
	p.run(answer{0, cluster(3) + "/addon: rolled back to revision 1"}, "", "healthgate", "releases", "rollback", release, "--yes")
	for i := 2; i <= 3; i++ {
		p.run(answer{0, "healthy"}, "", "healthgate", "wait", "addon", "-n", cluster(i), "--timeout=1m")
	}

	p.tell("The history keeps the story, and the release stays held.")
	p.until(answer{0, "back to revision 1"}, "healthgate", "history", "mr/addon", "-n", cluster(3))
	p.run(answer{1, "Bad"}, "", "healthgate", "releases")
}

// releaseOf returns the name of the release of an image, as a person would copy it from the output of "status".
func (p *player) releaseOf(tag string) (name string) {
	p.do(func() error {
		var list releasesv1alpha1.ReleaseList
		if err := p.Client.List(p.ctx, &list); err != nil {
			return err
		}
		i := slices.IndexFunc(list.Items, func(r releasesv1alpha1.Release) bool { return strings.HasSuffix(r.Spec.Image, tag) })
		if i < 0 {
			return errors.New("there is no release with the tag " + tag)
		}
		name = list.Items[i].Name
		return nil
	})
	return name
}
