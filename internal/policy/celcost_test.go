package policy

import (
	"runtime"
	"strings"
	"testing"
)

func evaluate(t *testing.T, expression string) (holds bool, allocated uint64, _ error) {
	t.Helper()
	program, err := compile(customHealthEnv, expression)
	if err != nil {
		t.Fatal(err)
	}
	items := make([]any, 2000)
	for i := range items {
		items[i] = "item"
	}
	vars := variables{"status": variables{
		"word": "a-b", "long": strings.Repeat("a", 20_000), "huge": strings.Repeat("a", 900_000), "items": items, "count": int64(2),
		"pattern": strings.Repeat("a{1000}", 500),
	}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	holds, err = predicate{program}.holds(t.Context(), vars)
	runtime.ReadMemStats(&after)
	return holds, after.TotalAlloc - before.TotalAlloc, err
}

func TestTextThatWouldPassTheCostLimitIsNeverMade(t *testing.T) {
	for expression, want := range map[string]string{
		"status.long.replace('a', status.long) == ''":                                               `"replace" would pass the cost limit`,
		"status.long.replace('', status.long, 10000) == '' || true":                                 `"replace" would pass the cost limit`,
		"status.items.join(status.long) == ''":                                                      `"join" would pass the cost limit`,
		"status.items.map(i, status.long).join() == ''":                                             `"join" would pass the cost limit`,
		"status.huge.split('').size() == 0":                                                         `"split" would pass the cost limit`,
		"'%s'.format([status.items.map(i, status.long)]) == ''":                                     `"format" would pass the cost limit`,
		"[status.word]" + strings.Repeat(".map(x, [x, x])", 22) + ".all(x, '%s'.format([x]) == '')": `"format" would pass the cost limit`,
		"status.huge.indexOf(status.long + 'b') == 0":                                               `"indexOf" would pass the cost limit`,
		"status.word.matches(status.pattern)":                                                       `"matches" would pass the cost limit`,
		"status.huge.matches('a{1000}b')":                                                           `"matches" would pass the cost limit`,
		"matches(status.huge, 'a{1000}b')":                                                          `"matches" would pass the cost limit`,
		"[status.items]" + strings.Repeat(".map(x, x + x)", 12) + ".all(x, 1 in x)":                 `"+" would pass the cost limit`,
		// No one call is too costly here, but their sum is.
		"[status.long]" + strings.Repeat(".map(x, x + x)", 13) + " == []": "cost limit",
		"status.items.map(i, status.long + status.long) == []":            "cost limit",
		"status.items.map(i, bytes(status.long)) == []":                   "cost limit",
		"status.items.map(i, '%s'.format([status.long])) == []":           "cost limit",
		"status.items.map(i, status.long.upperAscii()) == []":             "cost limit",
	} {
		// A refusal may walk up to the limit, which makes some garbage.
		if _, allocated, err := evaluate(t, expression); err == nil || !strings.Contains(err.Error(), want) || allocated > 24<<20 {
			t.Errorf("%.80s: got %v after allocating %d MiB", expression, err, allocated>>20)
		}
	}
}

func TestCheckedFunctionsGiveTheirUsualResults(t *testing.T) {
	for _, expression := range []string{
		"status.word.replace('-', '+') == 'a+b' && status.long.replace('a', status.long, 1).size() == 39999",
		"status.word.split('-').join('.') == 'a.b' && status.huge.split('', 2).size() == 2",
		"'%s is %d'.format([status.word, status.count]) == 'a-b is 2'",
		"status.word.indexOf('b') == 2 && status.word.lastIndexOf('a', 1) == 0",
		"status.word.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$') && !matches(status.word, status.long.substring(0, 2))",
		"status.items.all(i, i.matches('^item$')) && status.items.map(i, i + 's').size() == 2000",
		"status.count + 1 == 3 && string(status.count) == '2' && string(bytes(status.word)) == 'a-b'",
		"timestamp('2026-01-01T00:00:00Z') + duration('1h') > timestamp('2026-01-01T00:00:00Z')",
	} {
		if holds, _, err := evaluate(t, expression); !holds || err != nil {
			t.Errorf("%s: got %t, %v", expression, holds, err)
		}
	}
	for _, expression := range []string{"status.count.matches('a')", "status + status == 1", "status.count.replace('a', 'b') == ''", "status.count.join() == ''"} {
		if _, _, err := evaluate(t, expression); err == nil || !strings.Contains(err.Error(), "no such overload") {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}
