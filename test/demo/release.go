package main

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

func cluster(i int) string { return fmt.Sprintf("shoot--team%d--a", i) }

func badRelease(p *player) {
	ship := func(want answer, i int, tag string) {
		p.rollOutIn(cluster(i), want, fixture.Deployment(cluster(i), "dns", tag))
	}

	p.act("5. A bad release, stopped")
	p.tell(`Four teams' clusters run version 1 of "dns".`)
	p.setPolicy(v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{Duration: gracePeriod}})
	for i := 1; i <= 4; i++ {
		p.do(func() error { return p.EnsureNamespace(p.ctx, cluster(i)) })
		ship(admitted, i, "1")
	}
	for i := 1; i <= 4; i++ {
		p.run(answer{0, ""}, "", "healthgate", "wait", "addon", "-n", cluster(i))
	}

	p.tell("The next version crashes. Nobody knows that yet, so the first three clusters get it.")
	for i := 1; i <= 3; i++ {
		ship(admitted, i, "2-broken")
	}
	p.until(answer{1, "Bad"}, "healthgate", "releases")

	p.tell("The fourth is spared, as is every other.")
	ship(answer{1, "known-bad-release"}, 4, "2-broken")

	p.tell("The fixed version is a different release, and passes.")
	ship(admitted, 4, "3")
}
