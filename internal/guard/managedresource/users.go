package managedresource

import (
	"slices"
	"strings"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/managedresources"
)

// describeUser does not name a workload that belongs to another tenant.
func describeUser(u *update, user desired.Object) string {
	if isOfAnotherShoot(u, user) {
		return "a workload in another shoot's namespace"
	}
	return describe(u.New, user.Ref())
}

// describeUsers is describeUser for several workloads.
func describeUsers(u *update, users []desired.Workload) string {
	if slices.ContainsFunc(users, func(w desired.Workload) bool { return isOfAnotherShoot(u, w.Object) }) {
		return "workloads in another shoot's namespace"
	}
	return describeAll(u.New, refsOf(users))
}

// objectOfFinding is the workload, or else the given object if the workload may not be named.
func objectOfFinding(u *update, user desired.Object, otherwise managedresources.Ref) string {
	if isOfAnotherShoot(u, user) {
		return key(otherwise)
	}
	return key(user.Ref())
}

func isOfAnotherShoot(u *update, obj desired.Object) bool {
	return !obj.Own && obj.GetNamespace() != u.New.Namespace && strings.HasPrefix(obj.GetNamespace(), "shoot-")
}
