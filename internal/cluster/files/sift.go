package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/spelling"
	"github.com/healthgate/healthgate/internal/text"
)

// PolicyKind is that of the HealthGatePolicy.
var PolicyKind = v1alpha1.GroupVersion.WithKind("HealthGatePolicy")

// ownKinds are those that a verdict is about or is made under.
var ownKinds = []schema.GroupVersionKind{kinds.ManagedResource, kinds.Shoot, kinds.Secret.WithVersion("v1"), PolicyKind}

// Sifted is what the files of a repository hold for healthgate.
type Sifted struct {
	// Objects are the ManagedResources, Shoots, Secrets and policies, and the Namespaces, which may set a mode.
	Objects []Object
	// Broken is what may be meant as one of the first four, and cannot be read.
	Broken []*Error
	// PassedOver is what was left out although it might matter. A sound file of another sort is not listed.
	PassedOver []*Error
	// Empty is set if no file has anything but blanks and comments.
	Empty bool
}

// Sift is Each for a repository, which also has files that are no Kubernetes objects, or not even YAML. It fails only if
// a path cannot be read.
func Sift(paths []string, stdin io.Reader) (*Sifted, error) {
	s := &Sifted{Empty: true}
	for _, path := range paths {
		err := eachFile(path, stdin, func(file string, raw []byte) error {
			s.addFile(file, raw)
			return nil
		})
		if err != nil && !errors.Is(err, errNoFiles) {
			return nil, err
		}
	}
	return s, nil
}

func (s *Sifted) addFile(file string, raw []byte) {
	content, fault := plainText(file, raw)
	if fault != nil {
		s.Empty, s.Broken = false, append(s.Broken, fault) // There is no telling what it holds.
		return
	}
	for range documents.Split(content) {
		s.Empty = false
		break
	}
	mayBeOwn := mentionsOwnKind(content)
	if isHelmTemplate(file) {
		if mayBeOwn {
			s.passOver(&Error{Position{File: file}, `it is a Helm template; check the output of "helm template"`})
		}
		return
	}
	// kubectl stops at a broken document, so one is enough to break a file.
	unreadable := func(fault *Error) {
		if mayBeOwn {
			s.Broken = append(s.Broken, fault)
		} else {
			s.passOver(fault)
		}
	}
	for doc, fault := range parse(file, content, documents.MaxTokens) {
		if fault != nil {
			if !isOtherList(doc) {
				unreadable(fault)
			}
			continue
		}
		for item, fault := range flatten(doc) {
			if fault != nil {
				unreadable(fault)
			} else {
				s.add(item)
			}
		}
	}
}

func (s *Sifted) add(obj Object) {
	gvk := obj.GroupVersionKind()
	switch {
	case gvk.GroupKind() == kinds.Namespace:
		if checked, fault := check(obj); fault == nil {
			s.Objects = append(s.Objects, checked)
		}
	case !isMeantAsOwn(obj.Object):
		s.noteLookAlike(obj)
	case obj.Object["sops"] != nil:
		s.passOver(obj.Errorf("", "it is encrypted with SOPS"))
	default:
		checked, fault := check(obj)
		if i := slices.IndexFunc(ownKinds, func(own schema.GroupVersionKind) bool { return own.GroupKind() == gvk.GroupKind() }); fault == nil && i >= 0 && ownKinds[i] != gvk {
			fault = obj.Errorf("apiVersion", "%s", spelling.KindSlip{Written: gvk, Meant: ownKinds[i]})
		}
		if fault != nil {
			s.Broken = append(s.Broken, fault)
		} else {
			s.Objects = append(s.Objects, checked)
		}
	}
}

// noteLookAlike names an object of another kind if its author may take it for checked, or has misspelt its kind.
func (s *Sifted) noteLookAlike(obj Object) {
	gvk := obj.GroupVersionKind()
	if gvk.Kind == "" || gvk.Version == "" || obj.GetName() == "" {
		return
	}
	if slip, found := spelling.Kind(gvk); found {
		s.passOver(obj.Errorf(slip.Field(), "%s", slip))
		return
	}
	for _, own := range ownKinds {
		// Many operators have a kind Secret of their own.
		isNamesake := own.Kind == gvk.Kind && own.GroupKind() != kinds.Secret
		if isNamesake || own.Group == gvk.Group && !spelling.IsKnown(gvk.GroupKind()) {
			s.passOver(obj.Errorf("kind", "%s in %s is not the %s in %s", text.Word(gvk.Kind), text.Word(obj.GetAPIVersion()), own.Kind, own.GroupVersion()))
			return
		}
	}
}

func (s *Sifted) passOver(why *Error) {
	s.PassedOver = append(s.PassedOver, &Error{why.At, "passed over: " + why.Problem})
}

// isMeantAsOwn reports whether a document is, or with a slip corrected would be, an object of an own kind or a list
// that has one. A Chart.yaml has an apiVersion and a values file may have a kind, but neither has metadata.
func isMeantAsOwn(object map[string]any) bool {
	apiVersion, _ := object[writtenKey(object, "apiVersion")].(string)
	kind, _ := object[writtenKey(object, "kind")].(string)
	gvk, hasMetadata := schema.FromAPIVersionAndKind(apiVersion, kind), writtenKey(object, "metadata") != ""
	if items, _ := object["items"].([]any); kind != "" && !hasName(object) && hasOwnItem(items) {
		return true
	}
	switch {
	case kind == "", !isValidKind(kind) && gvk.Version != "" && !resemblesOwnKind(kind):
		return hasMetadata && slices.ContainsFunc(ownKinds, func(own schema.GroupVersionKind) bool { return own.GroupVersion() == gvk.GroupVersion() })
	case gvk.Version == "":
		return hasMetadata && resemblesOwnKind(kind)
	}
	if slip, found := spelling.Kind(gvk); found {
		gvk = slip.Meant
	}
	return slices.ContainsFunc(ownKinds, func(own schema.GroupVersionKind) bool { return own.GroupKind() == gvk.GroupKind() })
}

func hasName(object map[string]any) bool {
	metadata, _ := object["metadata"].(map[string]any)
	return metadata["name"] != nil
}

func hasOwnItem(items []any) bool {
	return slices.ContainsFunc(items, func(item any) bool {
		object, _ := item.(map[string]any)
		return isMeantAsOwn(object)
	})
}

// isOtherList reports whether a document is a sound YAML list without an own object, such as a JSON patch.
func isOtherList(doc Object) bool {
	var items []any
	return doc.source != nil && yaml.Unmarshal(doc.source.doc.Bytes, &items) == nil && len(items) > 0 && !hasOwnItem(items)
}

func resemblesOwnKind(kind string) bool {
	return slices.ContainsFunc(ownKinds, func(own schema.GroupVersionKind) bool { return spelling.Likely(kind, []string{own.Kind}) != "" })
}

var (
	anyKind  = regexp.MustCompile(`(?i)\bkind["']?[ \t]*[:=]?[ \t]*["']?(\w+)`)
	ownGroup = regexp.MustCompile(`(resources|core)\.gardener\.cloud/v\d|healthgate\.dev/v\d`)
)

// mentionsOwnKind goes by the text alone, for a file that may not parse.
func mentionsOwnKind(content []byte) bool {
	for rest := content; ; {
		at := anyKind.FindSubmatchIndex(rest)
		if at == nil {
			return ownGroup.Match(content)
		}
		if resemblesOwnKind(string(rest[at[2]:at[3]])) {
			return true
		}
		rest = rest[at[1]:]
	}
}

// isHelmTemplate reports whether a file lies below the folder "templates" of a chart.
func isHelmTemplate(file string) bool {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) != "templates" {
			continue
		}
		if _, err := os.Stat(filepath.Join(filepath.Dir(dir), "Chart.yaml")); err == nil {
			return true
		}
	}
	return false
}
