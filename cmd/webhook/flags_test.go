package main

import (
	"flag"
	"strings"
	"testing"
)

func parse(args string) (*options, error) {
	return parseFlags(flag.NewFlagSet("webhook", flag.ContinueOnError), strings.Fields(args))
}

func TestTheCertificateIsForTheNameThatTheAPIServerCalls(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "garden")
	for args, want := range map[string]string{
		"":                                   "healthgate.garden.svc",
		"--namespace a --service-name b":     "b.a.svc",
		"--url https://gate.example:8443/hg": "gate.example",
		"--url https://[::1]:8443":           "::1",
	} {
		if o, err := parse(args); err != nil || o.host != want {
			t.Errorf("%q: got %+v, %v", args, o, err)
		}
	}
}

func TestABadFlagIsNamed(t *testing.T) {
	for _, args := range []string{
		"--url http://gate.example", "--url https://gate.example?a", "--url https://user@gate.example", "--url gate.example",
		"--own-managed-resource healthgate", `--own-managed-resource a/b"||true`, "--port 0", "--service-port 70000", "--log-format xml", "--shoot-qps 0",
		"--inject-ca-from a/b", "--inject-ca-from a --cert-dir b", "--client-name a", "--shutdown-delay -1s", "extra",
		"--clean-up-on-removal", "--policy null", "--policy {", `--policy {"mode":false}`, `--policy {"customHealth":[{"current":"("}]}`,
	} {
		if _, err := parse(args); err == nil || !strings.Contains(err.Error(), strings.Fields(args)[0]) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
