package health

import appsv1 "k8s.io/api/apps/v1"

// replicated reads a ReplicationController, which differs from a ReplicaSet only in its selector.
type replicated struct {
	Metadata struct {
		Generation int64 `json:"generation"`
	} `json:"metadata"`
	Spec struct {
		Replicas *int32 `json:"replicas"`
	} `json:"spec"`
	Status appsv1.ReplicaSetStatus `json:"status"`
}

func replicationController(r *replicated) Status {
	set := appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Replicas: r.Spec.Replicas}, Status: r.Status}
	set.Generation = r.Metadata.Generation
	return replicaSet(&set)
}
