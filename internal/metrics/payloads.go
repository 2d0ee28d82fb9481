package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/healthgate/healthgate/internal/load"
)

// Every replica reports these about its memory budget for payloads.
var (
	payloadMemory  = define("healthgate_payload_memory_bytes", "Memory that reviews and reconciliations hold for payloads, out of 256 MiB.")
	payloadQueue   = define("healthgate_payload_queue_length", "Those that wait for such memory, as a `review` or in the `background`.", "priority")
	payloadWaits   = define("healthgate_payload_waits_total", "Times that one had to wait.", "priority")
	payloadRefused = define("healthgate_payload_memory_refusals_total",
		"Times that one went without, because it was `too-large`, or for `queue-full` or `timeout`.", "priority", "reason")
)

// CollectBudget sends the values of the memory budget to a prometheus.Collector's channel.
func CollectBudget(stats load.Stats, values chan<- prometheus.Metric) {
	count := func(d Definition, value int, labels ...string) {
		values <- prometheus.MustNewConstMetric(d.Desc(), prometheus.CounterValue, float64(value), labels...)
	}
	values <- payloadMemory.Gauge(float64(stats.Held))
	for _, p := range []load.Priority{load.Review, load.Background} {
		values <- payloadQueue.Gauge(float64(stats.Waiting[p]), p.String())
		count(payloadWaits, stats.Waits[p], p.String())
		count(payloadRefused, stats.TooLarge[p], p.String(), "too-large")
		count(payloadRefused, stats.QueueFull[p], p.String(), "queue-full")
		count(payloadRefused, stats.TimedOut[p], p.String(), "timeout")
	}
}
