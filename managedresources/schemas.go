package managedresources

import (
	"bytes"
	"context"
	"fmt"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/load"
)

// A smaller payload is parsed whole in some 50 ms, and a smaller document has little to leave out.
const (
	largePayload  = 1 << 20
	largeDocument = 4 << 10
)

func (d *decoder) omitsSchemas() bool {
	size := 0
	for _, doc := range d.docs {
		size += len(doc.Bytes)
	}
	return d.OmitSchemas && size > largePayload
}

// parseWithoutSchemas returns an entry without an object unless the document is a large CRD that is sure to parse.
func (d *decoder) parseWithoutSchemas(doc sourcedDocument) (parsed, error) {
	if len(doc.Bytes) < largeDocument || !bytes.Contains(doc.Bytes, []byte(kinds.CustomResourceDefinition.Kind)) {
		return parsed{}, nil
	}
	// The list of cuts, and the copy of what is left, are each smaller than the document.
	cost := 2 * int64(len(doc.Bytes))
	if err := d.lease.Use(cost); err != nil {
		return parsed{}, err
	}
	defer d.lease.Free(cost)
	var ok bool
	if doc.Document, ok = doc.Without("spec", "versions", documents.EachItem, "schema", "openAPIV3Schema"); !ok {
		return parsed{}, nil
	}
	entry, _, err := d.parse(doc)
	if err != nil || entry.defines.Empty() {
		return parsed{}, err
	}
	entry.lacksSchemas = true
	return entry, d.use(entry.kept)
}

// LacksSchemas reports whether the object is a CRD whose schemas DecodeOptions.OmitSchemas has left out.
func (p *Payload) LacksSchemas(obj *Object) bool {
	_, lacks := p.omitted[obj]
	return lacks
}

// RestoreSchemas prepares two payloads that were decoded with OmitSchemas for Diff, by parsing the CRDs that may differ.
// Afterwards only those lack their schemas that have the same bytes in both, or that are only in before. After an error
// neither payload may be used. cache may be nil.
func RestoreSchemas(ctx context.Context, before, after *Payload, cache *Cache) error {
	if len(before.omitted)+len(after.omitted) == 0 {
		return nil
	}
	d := &decoder{unpacked: &unpacked{lease: load.LeaseOf(ctx)}}
	if cache != nil {
		d.shelf = &cache.objects
	}
	for _, obj := range after.Objects {
		stored, copies := before.Copies(obj.Ref()), after.Copies(obj.Ref())
		if copies[0] != obj {
			continue
		}
		if len(stored) == 1 && len(copies) == 1 && before.LacksSchemas(stored[0]) == after.LacksSchemas(obj) &&
			bytes.Equal(stored[0].Source.Bytes, obj.Source.Bytes) {
			continue
		}
		if err := d.restore(ctx, after, copies); err != nil {
			return err
		}
		if err := d.restore(ctx, before, stored); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) restore(ctx context.Context, p *Payload, objects []*Object) error {
	for _, obj := range objects {
		doc, lacks := p.omitted[obj]
		if !lacks {
			continue
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("decoding %s: %w", obj.Source, err)
		}
		identity, sound := doc.Identity()
		entry, defect, err := d.read(sourcedDocument{doc, obj.Source}, identity, sound)
		if err != nil {
			return err
		}
		if defect != nil {
			return fmt.Errorf("%s looked sound, but does not parse", obj.Source)
		}
		namespace := obj.GetNamespace()
		obj.Unstructured = entry.obj
		obj.placeIn(namespace)
		delete(p.omitted, obj)
	}
	return nil
}
