//go:build long

package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A mutation is one edit to a payload, as a person might make it. It knows nothing of the gate: where it strikes is
// left to chance. It returns nothing if it finds no place to strike.
type mutation func(r *rand.Rand, payload string) (mutated, description string)

const (
	anyPayload = "payloads/*.yaml"
	// The experiments of this kind have a second ManagedResource, and half of them change the class.
	ownerKind = "owner"
)

// mutationKinds take turns, so that each is as frequent as the others.
var mutationKinds = []struct {
	name string
	// payloads is a pattern of files in testdata.
	payloads string
	ways     []mutation
}{
	{"typo", anyPayload, []mutation{
		editLine(`.`, func(_ *rand.Rand, line string) string { return " " + line }),
		editLine(`^ `, func(_ *rand.Rand, line string) string { return line[1:] }),
		editLine(`^  `, func(_ *rand.Rand, line string) string { return "\t" + line[2:] }),
		editLine(`:`, func(_ *rand.Rand, line string) string { return strings.Replace(line, ":", "", 1) }),
		editLine(`: `, func(_ *rand.Rand, line string) string { return strings.Replace(line, ": ", `: "`, 1) }),
		editLine(`.`, func(*rand.Rand, string) string { return "" }),
		editLine(`\w\w`, misspell),
	}},
	{"wrong type", anyPayload, []mutation{setValue(`.`, "true", "7", "1.5", "two", `"3"`, "[a]", "{a: b}")}},
	{"bad value", anyPayload, []mutation{
		setValue(`: \d+$`, "-1", "0", "70000", "99999999999"),
		setValue(`: \D`, `""`, "Not_Valid!", "a/b/c", strings.Repeat("x", 300)),
	}},
	{"immutable field", anyPayload, []mutation{
		replaceAll(`app: (\w+)`, "app: $1-v2"),
		replaceAll(`serviceName: db`, "serviceName: other"),
		replaceAll(`OrderedReady`, "Parallel"),
		replaceAll(`migrate:1`, "migrate:2"),
		replaceAll(`type: Opaque`, "type: example.com/password"),
		replaceAll(`type: ClusterIP`, "clusterIP: None"),
		replaceAll(`clusterIP: None`, "type: ClusterIP"),
		replaceAll(`storage: \dGi`, "storage: 2Gi"),
		replaceAll(`storageClassName: standard`, "storageClassName: fast"),
		replaceAll(`ReadWriteOnce`, "ReadWriteMany"),
		replaceAll(`retention: 14d`, "retention: 30d"),
		replaceAll(`  kind: ClusterRole`, "  kind: Role"),
		replaceAll(`(kind: (Deployment|DaemonSet|StatefulSet)\nmetadata:\n)((?s).*?)matchLabels:\n      app: (\w+)((?s).*?)app: \w+`,
			"$1  annotations: {resources.gardener.cloud/delete-on-invalid-update: \"true\"}\n${3}matchLabels:\n      app: $4-v2${5}app: $4-v2"),
	}},
	{"rename", anyPayload, []mutation{
		editLine(`^  name: `, func(_ *rand.Rand, line string) string { return line + "-v2" }),
		editLine(`^  name: `, func(_ *rand.Rand, line string) string { return line + "_V2" }),
		editLine(`^ {4,}(- )?name: `, func(_ *rand.Rand, line string) string { return line + "-v2" }),
		editLine(`^kind: `, misspellValue),
		editLine(`^apiVersion: .*/`, misspellValue),
	}},
	{"harmless edit", anyPayload, []mutation{
		replaceAll(`(web|db|agent|backup):1`, "$1:2"),
		replaceAll(`(?m)^metadata:\n`, "metadata:\n  annotations:\n    owner: team-a\n"),
		replaceAll(`(?m)^spec:\n`, "spec:\n  futureField: true\n"),
		replaceAll(`---\n`, "--- # next\n\n---\n"),
		replaceAll(`\n`, "\r\n"),
		setValue(`(replicas|Limit|Seconds): `, "2", "3"),
		editLine(`.`, func(_ *rand.Rand, line string) string { return line + " # why" }),
	}},
	{"reference", "references.yaml", []mutation{
		editLine(`^  \w+: [a-z]+$`, misspell),
		editLine(`^  \w+: [a-z]+$|optional: `, func(*rand.Rand, string) string { return "" }),
		editLine(`key: |^ {10,}name: `, misspellValue),
		setValue(`key: `, "unused", "username", "banner"),
		replaceAll(`currency|password|routes`, "${0}2"),
		replaceAll(`(?m)^  (currency|password): `, "  old-$1: "),
		replaceAll(`(?m)^( +)key: (currency|password)`, "${1}key: new-$2\n${1}optional: true"),
		editDocument("dropped", func(string) string { return "" }),
	}},
	{"CRD", "definition.yaml", []mutation{
		replaceAll(`Namespaced`, "Cluster"),
		replaceAll(`name: v1\n`, "name: v2\n"),
		replaceAll(`name: v1beta1`, "name: v2"),
		replaceAll(`(?s)storage: false(.*)storage: true`, "storage: true${1}storage: false"),
		replaceAll(`copies:`, "replicas:"),
		setValue(`served|storage`, "true", "false"),
		setValue(`type: `, "string", "number", "object", "int"),
		editLine(`^ {4,}`, func(*rand.Rand, string) string { return "" }),
		editLine(`^ +.*: \S\S`, misspellValue),
	}},
	{ownerKind, "references.yaml", []mutation{
		editDocument("dropped", func(string) string { return "" }),
		editDocument("renamed", func(document string) string { return strings.Replace(document, "  name: ", "  name: new-", 1) }),
		editDocument("released", released),
		replaceAll(`: none\n`, ": other\n"),
	}},
}

func documentsOf(payload string) []string { return strings.Split(payload, "---\n") }

func editDocument(how string, edit func(string) string) mutation {
	return func(r *rand.Rand, payload string) (string, string) {
		documents := documentsOf(payload)
		i := r.IntN(len(documents))
		documents[i] = edit(documents[i])
		return strings.Join(documents, "---\n"), fmt.Sprintf("document %d is %s", i+1, how)
	}
}

// editLine changes one of the lines that match.
func editLine(pattern string, edit func(*rand.Rand, string) string) mutation {
	matches := regexp.MustCompile(pattern).MatchString
	return func(r *rand.Rand, payload string) (string, string) {
		lines := strings.Split(payload, "\n")
		var candidates []int
		for i, line := range lines {
			if matches(line) {
				candidates = append(candidates, i)
			}
		}
		if len(candidates) == 0 {
			return "", ""
		}
		i := pick(r, candidates)
		before := lines[i]
		lines[i] = edit(r, before)
		return strings.Join(lines, "\n"), fmt.Sprintf("line %d: %q became %.60q", i+1, before, lines[i])
	}
}

func setValue(pattern string, values ...string) mutation {
	return editLine(pattern, func(r *rand.Rand, line string) string {
		if key, _, scalar := strings.Cut(line, ": "); scalar {
			return key + ": " + pick(r, values)
		}
		return line
	})
}

func replaceAll(pattern, replacement string) mutation {
	compiled := regexp.MustCompile(pattern)
	return func(_ *rand.Rand, payload string) (string, string) {
		return compiled.ReplaceAllString(payload, replacement), fmt.Sprintf("%.60q became %.60q", pattern, replacement)
	}
}

// misspell swaps two neighbouring characters, or drops one.
func misspell(r *rand.Rand, text string) string {
	start := len(text) - len(strings.TrimLeft(text, " -"))
	letters, i := []byte(text), start+r.IntN(len(text)-start-1)
	if r.IntN(2) == 0 {
		return string(slices.Delete(letters, i, i+1))
	}
	letters[i], letters[i+1] = letters[i+1], letters[i]
	return string(letters)
}

func misspellValue(r *rand.Rand, line string) string {
	key, value, _ := strings.Cut(line, ": ")
	return key + ": " + misspell(r, value)
}

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }
