package v1alpha1

const (
	// ConditionWorkloadsHealthy on a ManagedResource says whether the workloads of its payload are healthy.
	ConditionWorkloadsHealthy = "WorkloadsHealthy"
	// ConditionCustomResourcesHealthy on a ManagedResource says whether the custom resources of its payload that are no
	// workloads are healthy. It bears on no verdict.
	ConditionCustomResourcesHealthy = "CustomResourcesHealthy"
	// ConditionConfigurationValid on a ManagedResource is False while its payload has a defect that no retry cures.
	ConditionConfigurationValid = "ConfigurationValid"
	// ConstraintUpgradeAllowed on a Shoot says whether a minor upgrade would be admitted now.
	ConstraintUpgradeAllowed = "UpgradeAllowed"
	// ConstraintUpgradeReady on a Shoot says whether the pre-flight checks have found anything that an upgrade would break.
	ConstraintUpgradeReady = "UpgradeReady"
	// ConditionValid on the policy says whether its spec compiles.
	ConditionValid = "Valid"
	// ConditionDryRunsAvailable on the policy says whether the server has the rights for dry runs in its own cluster.
	ConditionDryRunsAvailable = "DryRunsAvailable"
	// ConditionChecksReadable on a policy with checks is False while one names a kind that is not served, or that the
	// server may not read.
	ConditionChecksReadable = "ChecksReadable"
	// ConditionReleasesComplete on the policy is False for a day after a bound has cost evidence on releases.
	ConditionReleasesComplete = "ReleasesComplete"
	// ConditionStagesComplete on a policy with stages is False while status.versions has no room for some versions.
	ConditionStagesComplete = "StagesComplete"
	// ConditionGardenConnected on a seed's policy says whether it shares verdicts with the garden now.
	ConditionGardenConnected = "GardenConnected"
	// ConditionSeedReportsAccepted on the garden's policy is False while a seed's report is set aside.
	ConditionSeedReportsAccepted = "SeedReportsAccepted"
	// ConditionPreflightReported on the policy of a seed that runs the pre-flight checks is False if it has no garden.
	ConditionPreflightReported = "PreflightReported"
	// ConditionRemediationAvailable on the policy says whether remediation is being paused for upgrades.
	ConditionRemediationAvailable = "RemediationAvailable"
	// ConditionRemediationProgressing on the policy says whether a pause is held now.
	ConditionRemediationProgressing = "RemediationProgressing"
	// ConditionRemediationDegraded on the policy says whether something could not be read or written.
	ConditionRemediationDegraded = "RemediationDegraded"

	// ReasonPrefix starts the reason of every condition that healthgate computes for another object. It is how
	// healthgate knows which conditions it may change or remove.
	ReasonPrefix = "HealthGate"
)
