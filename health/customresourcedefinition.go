package health

// A CRD is unhealthy when its names clash with another's.
func customResourceDefinition(crd *conditioned) Status {
	names, established := crd.Status.Conditions.get("NamesAccepted"), crd.Status.Conditions.get("Established")
	switch {
	case names.isFalse():
		return names.means(Unhealthy)
	case established.Reason == "Installing":
		return established.means(Progressing)
	default:
		return established.decides("the API server to establish it")
	}
}
