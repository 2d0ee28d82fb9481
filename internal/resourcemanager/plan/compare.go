package plan

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ChangesField reports whether sending an object is sure to change a field of the live one. Defaults and mutating
// webhooks make a live object differ from every request, so a difference counts only where the request also differs
// from the stored payload's request. If stored is nil, a field that the request leaves out never counts as changed.
func ChangesField(stored, sent, live *unstructured.Unstructured, path ...string) bool {
	at := func(obj *unstructured.Unstructured) any {
		if obj == nil {
			return nil
		}
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
		return value
	}
	return changesValue(path[len(path)-1], at(stored), at(sent), at(live))
}

func changesValue(name string, stored, sent, live any) bool {
	stored, sent, live = normalize(name, stored), normalize(name, sent), normalize(name, live)
	if reflect.DeepEqual(stored, sent) || derivedDefaults[name] && (sent == nil || live == nil) {
		return false
	}
	storedFields, _ := stored.(map[string]any)
	sentFields, _ := sent.(map[string]any)
	liveFields, _ := live.(map[string]any)
	if storedFields != nil || sentFields != nil {
		for _, fields := range []map[string]any{storedFields, sentFields} {
			for key := range fields {
				if changesValue(key, storedFields[key], sentFields[key], liveFields[key]) {
					return true
				}
			}
		}
		return false
	}

	storedItems, _ := stored.([]any)
	sentItems, isList := sent.([]any)
	liveItems, _ := live.([]any)
	if !isList {
		return !reflect.DeepEqual(sent, live)
	}
	if len(storedItems) != len(sentItems) {
		if len(sentItems) != len(liveItems) {
			return true
		}
		storedItems = make([]any, len(sentItems))
	}
	for i := range sentItems {
		if i >= len(liveItems) || changesValue("", storedItems[i], sentItems[i], liveItems[i]) {
			return true
		}
	}
	return false
}

// normalize gives one form to values that the API server takes to be the same.
func normalize(name string, value any) any {
	switch typed := value.(type) {
	case nil:
		return defaults[name]
	case int64:
		return float64(typed)
	case string, []any:
		if reflect.ValueOf(typed).Len() == 0 {
			return defaults[name]
		}
	}
	return value
}

// defaults are the API server's, by field name, within the fields that are compared.
var defaults = map[string]any{
	"apiVersion": "v1", "attachRequired": true, "completionMode": "NonIndexed",
	"defaultMode": 420.0, "dnsPolicy": "ClusterFirst", "expirationSeconds": 3600.0, "failureThreshold": 3.0,
	"periodSeconds": 10.0, "podManagementPolicy": "OrderedReady", "preemptionPolicy": "PreemptLowerPriority",
	"protocol": "TCP", "reclaimPolicy": "Delete", "restartPolicy": "Always", "schedulerName": "default-scheduler",
	"scheme": "HTTP", "successThreshold": 1.0, "terminationGracePeriodSeconds": 30.0,
	"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "timeoutSeconds": 1.0,
	"type": "Opaque", "volumeBindingMode": "Immediate", "volumeMode": "Filesystem",
}

// derivedDefaults depend on other fields or on the cluster, so leaving one out proves nothing.
var derivedDefaults = map[string]bool{
	"clusterIP": true, "completions": true, "divisor": true, "imagePullPolicy": true, "serviceAccount": true, "storageClassName": true,
}
