package v1alpha1

// ConditionWorkloadsHealthy on a ManagedResource says whether the workloads of its payload are healthy.
const ConditionWorkloadsHealthy = "WorkloadsHealthy"
