package gate

// Gap counts the checks on one kind of object that were left out for a lasting reason, such as a missing right. It is
// no finding, because it would come with every update.
type Gap struct {
	Group  string `json:"group"`
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
	Count  int    `json:"count"`
}
