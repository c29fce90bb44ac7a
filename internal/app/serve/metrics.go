package serve

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	registry                  *prometheus.Registry
	requests, loads           *prometheus.CounterVec
	latency, waits, batchSize *prometheus.HistogramVec
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{s})
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"model", "version"})
	}
	seconds := prometheus.ExponentialBuckets(0.0001, 2, 20)
	return &metrics{
		registry:  registry,
		requests:  counter("amber_requests_total", "Inference requests, by how they ended.", "model", "version", "protocol", "outcome"),
		loads:     counter("amber_loads_total", "Attempts to load a version.", "model", "outcome"),
		latency:   histogram("amber_request_duration_seconds", "Time from arrival to results, of requests that succeeded.", seconds),
		waits:     histogram("amber_queue_duration_seconds", "Time that requests waited for a worker.", seconds),
		batchSize: histogram("amber_batch_size", "Requests in one call.", prometheus.ExponentialBuckets(1, 2, 10)),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) countRequest(model, version, transport, result string, elapsed time.Duration) {
	m.requests.WithLabelValues(model, version, transport, result).Inc()
	if result == succeeded.label {
		m.latency.WithLabelValues(model, version).Observe(elapsed.Seconds())
	}
}

func (m *metrics) countLoad(model string, err error) {
	result := succeeded
	if err != nil {
		result = failed
	}
	m.loads.WithLabelValues(model, result.label).Inc()
}

func (m *metrics) callObserver(model, version string) func(waits []time.Duration) {
	return func(waits []time.Duration) {
		m.batchSize.WithLabelValues(model, version).Observe(float64(len(waits)))
		histogram := m.waits.WithLabelValues(model, version)
		for _, wait := range waits {
			histogram.Observe(wait.Seconds())
		}
	}
}

// forget keeps the series from growing with every version that was ever served.
func (m *metrics) forget(model, version string) {
	for _, vector := range []*prometheus.MetricVec{m.requests.MetricVec, m.latency.MetricVec, m.waits.MetricVec, m.batchSize.MetricVec} {
		vector.DeletePartialMatch(prometheus.Labels{"model": model, "version": version})
	}
}

// gauges reads the server's state when it is scraped.
type gauges struct{ server *Server }

var (
	waitingGauge = prometheus.NewDesc("amber_queue_length", "Requests that wait for a worker.", []string{"model", "version"}, nil)
	memoryGauge  = prometheus.NewDesc("amber_memory_bytes", "Memory in use, by owner.", []string{"model", "version", "owner"}, nil)
	limitGauge   = prometheus.NewDesc("amber_memory_limit_bytes", "The memory that all the models may use.", nil, nil)
	versionGauge = prometheus.NewDesc("amber_model_info", "1 for each version that is served.", []string{"model", "version", "digest"}, nil)
)

func (gauges) Describe(out chan<- *prometheus.Desc) {
	out <- waitingGauge
	out <- memoryGauge
	out <- limitGauge
	out <- versionGauge
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	emit := func(gauge *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, float64(value), labels...)
	}
	emit(limitGauge, g.server.budget.Limit())
	emit(memoryGauge, g.server.requestBytes.Load(), "", "", "requests")
	for _, v := range g.server.folder.Serving("") {
		emit(versionGauge, 1, v.Model, v.Name, v.Metadata.Properties["digest"])
		emit(waitingGauge, int64(v.Queue.Waiting()), v.Model, v.Name)
		m := v.Program.Memory()
		for owner, size := range map[string]int64{"weights": m.Weights, "plans": m.Plans, "arenas": m.Arenas, "sessions": m.Sessions, "calls": m.Calls} {
			emit(memoryGauge, size, v.Model, v.Name, owner)
		}
	}
}
