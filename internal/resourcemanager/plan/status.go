package plan

// StatusAccess says whether reading an object of some kind can tell its health.
type StatusAccess int

const (
	// StatusReadable also stands for not knowing, so that the read's own error is reported.
	StatusReadable StatusAccess = iota
	// NoStatus is a kind without a status subresource.
	NoStatus
	// StatusForbidden is a kind that healthgate has been installed without the right to get.
	StatusForbidden
)
