package health

func apiService(a *conditioned) Status {
	return a.Status.Conditions.get("Available").decides("the aggregator to reach it")
}
