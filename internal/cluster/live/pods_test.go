package live

import "testing"

func TestOnlyWhatTellsAPodsHealthIsParsed(t *testing.T) {
	got, err := trimPods([]byte(`{"kind":"PodList","apiVersion":"v1","metadata":{"continue":"next"},"items":[{
		"metadata":{"name":"a","labels":{"app":"a"},"annotations":{"large":"x"},"managedFields":[{}]},
		"spec":{"containers":[{"name":"main","image":"a:1","env":[{"name":"large"}]}],"volumes":[{}]},"status":{"phase":"Running"}}]}`))
	const want = `{"kind":"PodList","apiVersion":"v1","metadata":{"continue":"next"},"items":[{"metadata":{"name":"a","labels":{"app":"a"}},` +
		`"spec":{"containers":[{"name":"main","image":"a:1"}]},"status":{"phase":"Running"}}]}`
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
