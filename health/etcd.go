package health

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type etcdCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas *int32 `json:"replicas"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64      `json:"observedGeneration"`
		Ready              bool       `json:"ready"`
		Conditions         conditions `json:"conditions"`
		LastErrors         []struct {
			ObservedAt metav1.Time `json:"observedAt"`
		} `json:"lastErrors"`
	} `json:"status"`
}

// An Etcd is unhealthy when it has lost its quorum or a member, cannot be reconciled, or its backups fail. etcd-druid
// keeps the conditions current while it waits to be told to apply a new spec, so a fault counts before the generation.
// The messages leave out its texts, which can quote the spec.
func etcd(e *etcdCluster, now time.Time) Status {
	conds := e.Status.Conditions
	quorum, members, updated, backup := conds.get("Ready"), conds.get("AllMembersReady"), conds.get("AllMembersUpdated"), conds.get("BackupReady")
	rollingOut, memberDown := !updated.absent() && !updated.isTrue(), members.dates(is(Unhealthy, "MemberDown", "not all members are ready"))
	switch {
	case e.Spec.Replicas != nil && *e.Spec.Replicas == 0:
		return is(Suspended, "ScaledToZero", "is scaled to zero")
	case quorum.isFalse():
		return quorum.dates(is(Unhealthy, "QuorumLost", "has no quorum"))
	case len(e.Status.LastErrors) > 0:
		return is(Unhealthy, "NotReconciled", "etcd-druid cannot apply its spec").since(e.Status.LastErrors[0].ObservedAt.Time)
	case backup.isFalse():
		return backup.dates(is(Unhealthy, "BackupFailed", "its backups fail"))
	case e.Status.ObservedGeneration < e.Generation:
		return notObserved(e.Generation)
	case members.isFalse() && rollingOut:
		return memberDown.afterPatience(now)
	case members.isFalse():
		return memberDown
	case rollingOut:
		return updated.dates(is(Progressing, "RollingOut", "not all members are updated"))
	case !e.Status.Ready:
		return is(Progressing, "WaitingForReplicas", "is not ready yet")
	case !backup.absent() && !backup.isTrue():
		return backup.dates(is(Progressing, "WaitingForBackup", "no recent backup is known"))
	default:
		return quorum.dates(is(Healthy, "Ready", "is ready"))
	}
}

func etcdCopyBackupsTask(t *conditioned) Status {
	if failed := t.Status.Conditions.get("Failed"); failed.isTrue() {
		return failed.means(Unhealthy)
	}
	if succeeded := t.Status.Conditions.get("Succeeded"); succeeded.isTrue() {
		return succeeded.means(Healthy)
	}
	return is(Progressing, "Pending", "waiting for the backups to be copied")
}
