package cli

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

// checkInput is an update, and the state that it meets.
type checkInput struct {
	// update holds all that is in -f.
	update *files.Snapshot
	// subjects are its objects of guarded kinds, and secrets its Secrets, without those that the base has too.
	subjects, secrets []files.Object
	// unchanged are the objects of guarded kinds that the base has too, and removed all that only the base has.
	unchanged, removed []files.Object

	stored lookup.Cluster
	// namespace is for objects that name none.
	namespace string
	// conn is nil unless the state is a cluster's, and base is nil without --base.
	conn *connection
	base *files.Snapshot
}

func (c *checkCommand) readInput() (*checkInput, error) {
	// Bad input is reported before the cluster is asked anything.
	objects, base, err := c.readFiles()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(slices.Concat(objects, base), func(obj files.Object) bool { return isGuarded(obj) || kindOf(obj) == kinds.Secret }) {
		return nil, nothingToCheck(c.update)
	}
	in := &checkInput{namespace: c.fileNamespace()}
	if err := c.openState(in, base); err != nil {
		return nil, err
	}
	in.update = files.New(objects, in.namespace, nil)
	if len(c.base) > 0 {
		in.base, in.removed = files.New(base, in.namespace, nil), c.removedFrom(base, in.update)
	}
	return in, c.sortUpdate(in, objects, base)
}

// readFiles leaves out what is broken on the target branch. An error would block every pull request, its repair included.
func (c *checkCommand) readFiles() (objects, base []files.Object, _ error) {
	update, err := files.Sift(c.update, c.In)
	if err != nil {
		return nil, nil, err
	}
	// Against a base, what a failed command has left behind would pass for the removal of everything.
	if update.Empty && !slices.ContainsFunc(c.update, files.IsFolder) {
		return nil, nil, &files.Error{At: files.Position{File: c.update[0]}, Problem: "the update is empty; did the command that wrote it fail?"}
	}
	var doubts files.Doubts
	doubts.Add(update.Objects...)
	c.notes = slices.Concat(c.notes, atMost(update.PassedOver, "passed over"), doubts.Notes())
	dropBrokenPolicies(update, func(obj files.Object) error {
		_, err := policyIn(obj)
		return err
	})

	before, err := files.Sift(c.base, c.In)
	if err != nil {
		return nil, nil, fmt.Errorf("--base: %w", err)
	}
	dropBrokenPolicies(before, func(obj files.Object) error { return checkPolicies([]files.Object{obj}) })

	var errs []error
	for _, fault := range atMost(c.newFaults(before.Broken, update.Broken), "broken") {
		errs = append(errs, fault)
	}
	return update.Objects, before.Objects, errors.Join(errs...)
}

// dropBrokenPolicies moves the policies that fail a check from the objects to the faults.
func dropBrokenPolicies(sifted *files.Sifted, check func(files.Object) error) {
	sifted.Objects = slices.DeleteFunc(sifted.Objects, func(obj files.Object) bool {
		if obj.GroupVersionKind() != files.PolicyKind {
			return false
		}
		faults := faultsIn(check(obj))
		sifted.Broken = append(sifted.Broken, faults...)
		return len(faults) > 0
	})
}

// atMost keeps a list to a length that a person can read. what completes "and 3 more are".
func atMost(list []*files.Error, what string) []*files.Error {
	const most = 20
	if len(list) <= most {
		return list
	}
	return append(list[:most:most], &files.Error{Problem: fmt.Sprintf("and %d more %s %s", len(list)-most, text.Plural(len(list)-most, "is", "are"), what)})
}

// openState fills in the state before the update. Files of --state take the place of the base's objects.
func (c *checkCommand) openState(in *checkInput, base []files.Object) (err error) {
	switch {
	case c.hasOnlyBase():
		in.stored = files.New(asApplied(base), in.namespace, nil).Manifests()
		c.notef("files show no status, so the rules on health and stages were left out")
		return nil
	case len(c.state) > 0:
		state, empty, err := files.ReadState(c.state, c.In)
		if err != nil {
			return err
		}
		var doubts files.Doubts
		doubts.Add(state...)
		c.notes = slices.Concat(c.notes, empty, doubts.Notes())
		in.stored = files.New(append(asApplied(base), state...), in.namespace, nil).Cluster()
		return checkPolicies(state)
	}
	if in.conn, err = c.connect(); err != nil {
		return err
	}
	in.namespace = in.conn.namespace
	in.stored, err = in.conn.cluster()
	return err
}

// sortUpdate puts each object into its list, once.
func (c *checkCommand) sortUpdate(in *checkInput, objects, base []files.Object) error {
	var hidden []*files.Error
	for _, obj := range objects {
		last, _ := in.update.Find(kindOf(obj), client.ObjectKeyFromObject(obj))
		switch isLast := last == obj; {
		case !isLast && reflect.DeepEqual(last.Object, obj.Object):
		case !isLast && (isGuarded(obj) || kindOf(obj) == kinds.Secret):
			// Without a base, the later of two Secrets counts, as it does for kubectl apply.
			if (isGuarded(obj) || in.base != nil) && !in.isHiddenIn(base, obj) {
				return last.Errorf("", "%s %q differs from the one in %s; if one patches the other, check the rendered output",
					obj.GetKind(), guard.NameOf(obj), obj.At(""))
			}
			hidden = append(hidden, obj.Errorf("", "passed over: %s %q comes again in %s", obj.GetKind(), guard.NameOf(obj), last.At("")))
		case in.isInBase(obj):
			if isGuarded(obj) {
				in.unchanged = append(in.unchanged, obj)
			}
		case isGuarded(obj):
			in.subjects = append(in.subjects, obj)
		case kindOf(obj) == kinds.Secret:
			in.secrets = append(in.secrets, obj)
		case obj.GroupVersionKind() == files.PolicyKind && c.policy == "":
			c.notes = append(c.notes, obj.Errorf("", "this HealthGatePolicy is valid, but the verdicts are under the stored one; name it with --policy to use it"))
		}
	}
	c.note(atMost(hidden, "passed over for a later copy")...)
	return nil
}

func kindOf(obj files.Object) schema.GroupKind { return obj.GroupVersionKind().GroupKind() }

func isGuarded(obj files.Object) bool { return registry.Find(kindOf(obj)) != nil }
