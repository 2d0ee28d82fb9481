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
	objects, err := c.readUpdate()
	if err != nil {
		return nil, err
	}
	base, err := c.readBase()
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
	return in, c.sortUpdate(in, objects)
}

func (c *checkCommand) readUpdate() ([]files.Object, error) {
	sifted, err := files.Sift(c.update, c.In)
	if err != nil {
		return nil, err
	}
	// Against a base, what a failed command has left behind would pass for the removal of everything.
	if sifted.Empty && !slices.ContainsFunc(c.update, files.IsFolder) {
		return nil, &files.Error{At: files.Position{File: c.update[0]}, Problem: "the update is empty; did the command that wrote it fail?"}
	}
	var doubts files.Doubts
	doubts.Add(sifted.Objects...)
	c.notes = slices.Concat(c.notes, atMost(sifted.PassedOver, "passed over"), doubts.Notes())

	var errs []error
	for _, fault := range atMost(sifted.Broken, "broken") {
		errs = append(errs, fault)
	}
	for _, obj := range sifted.Objects {
		if obj.GroupVersionKind() == files.PolicyKind {
			_, err := policyIn(obj)
			errs = append(errs, err)
		}
	}
	return sifted.Objects, errors.Join(errs...)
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
func (c *checkCommand) sortUpdate(in *checkInput, objects []files.Object) error {
	for _, obj := range objects {
		last, _ := in.update.Find(kindOf(obj), client.ObjectKeyFromObject(obj))
		switch isLast := last == obj; {
		case !isLast && reflect.DeepEqual(last.Object, obj.Object):
		case !isLast && isGuarded(obj):
			return last.Errorf("", "%s %q differs from the one in %s; if one patches the other, check the rendered output",
				obj.GetKind(), guard.NameOf(obj), obj.At(""))
		case !isLast && kindOf(obj) == kinds.Secret:
			c.notes = append(c.notes, obj.Errorf("", "passed over: Secret %q comes again in %s", guard.NameOf(obj), last.At("")))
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
	return nil
}

func kindOf(obj files.Object) schema.GroupKind { return obj.GroupVersionKind().GroupKind() }

func isGuarded(obj files.Object) bool { return registry.Find(kindOf(obj)) != nil }
