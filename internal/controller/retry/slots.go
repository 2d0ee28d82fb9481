package retry

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// atOnce is how many retried Shoots may be reconciling, and atOncePerProject how many of those in one project.
	atOnce, atOncePerProject = 5, 2
	// slotLasts is how long a retried Shoot counts. gardenlet may go on trying for 12 hours.
	slotLasts = 30 * time.Minute
)

// slots holds the retries that are under way. A tenant can edit the note on a Shoot, so only a new leader goes by those.
type slots map[client.ObjectKey]note

// slotsOf returns the retries that the last leader may have left under way.
func slotsOf(shoots []gardencorev1beta1.Shoot, now time.Time) slots {
	s := slots{}
	for i := range shoots {
		if n := noteOn(&shoots[i]); n.Count > 0 && n.Generation < shoots[i].Generation && !n.At.After(now.Add(time.Minute)) {
			s[client.ObjectKeyFromObject(&shoots[i])] = n
		}
	}
	return s
}

// stillTaken returns those whose Shoot exists and is reconciling, unless that has taken too long.
func (s slots) stillTaken(shoots []gardencorev1beta1.Shoot, now time.Time) slots {
	taken := slots{}
	for i := range shoots {
		key := client.ObjectKeyFromObject(&shoots[i])
		if n, found := s[key]; found && !n.hasEnded(&shoots[i]) && now.Sub(n.At.Time) < slotLasts {
			taken[key] = n
		}
	}
	return taken
}

func (s slots) haveRoomFor(project string) bool {
	total, projects := 0, map[string]int{}
	for key := range s {
		if projects[key.Namespace]++; projects[key.Namespace] <= atOncePerProject {
			total++
		}
	}
	return total < atOnce && projects[project] < atOncePerProject
}
