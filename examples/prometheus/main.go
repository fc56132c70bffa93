// Command prometheus keeps a device busy, and serves its Stats and KernelStats on
// /metrics and its Dump on /dump. It is a module of its own, so that Tidemark does
// not depend on Prometheus.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	tm "github.com/tidemark/tidemark"
)

// A collector reads a device's Stats once for each scrape.
type collector struct{ dev *tm.Device }

func (c collector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c collector) Collect(out chan<- prometheus.Metric) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	s, labels := c.dev.Stats(), prometheus.Labels{"device": c.dev.Info().ID}
	add := func(kind prometheus.ValueType, name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("tidemark_"+name, help, nil, labels), kind, value)
	}
	add(counter, "commands_submitted_total", "Commands added to streams.", float64(s.Submitted))
	add(counter, "commands_completed_total", "Commands that have ended.", float64(s.Completed))
	add(counter, "commands_failed_total", "Commands that have failed.", float64(s.Failed))
	add(counter, "commands_batched_total", "Launches sent in graphs.", float64(s.Batched))
	add(counter, "waits_native_total", "Waits given to the driver.", float64(s.NativeWaits))
	add(counter, "waits_host_total", "Waits resolved on the host.", float64(s.HostWaits))
	add(counter, "waits_dropped_total", "Waits that were over or implied.", float64(s.DroppedWaits))
	add(counter, "backpressure_seconds_total", "Time that calls waited for room.", s.Backpressure.Seconds())
	add(gauge, "commands_in_flight", "Commands that have not ended.", float64(s.InFlight))
	add(gauge, "native_events", "Driver events held.", float64(s.NativeEvents))
	add(gauge, "native_queues", "Driver queues held.", float64(s.NativeQueues))
	add(gauge, "resources", "Buffers and programs not yet freed.", float64(s.Resources))
	add(gauge, "memory_in_use_bytes", "Memory of buffers that are open or have queued uses.", float64(s.BytesInUse))
	add(gauge, "memory_pooled_bytes", "Memory held for later buffers.", float64(s.BytesPooled))
	add(gauge, "memory_peak_bytes", "The most memory that was in use and pooled at once.", float64(s.PeakBytes))
}

// A kernelCollector reads a device's KernelStats once for each scrape.
type kernelCollector struct {
	dev               *tm.Device
	launches, seconds *prometheus.Desc
}

func newKernelCollector(dev *tm.Device) kernelCollector {
	describe := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc("tidemark_"+name, help, []string{"kernel"}, prometheus.Labels{"device": dev.Info().ID})
	}
	return kernelCollector{
		dev:      dev,
		launches: describe("kernel_launches_total", "Launches that have succeeded. Other work has names such as (upload)."),
		seconds:  describe("kernel_seconds_total", "Estimated time on the device. Work that overlaps counts in full."),
	}
}

// Describe cannot use DescribeByCollect, which finds nothing before a kernel has run.
func (c kernelCollector) Describe(out chan<- *prometheus.Desc) {
	out <- c.launches
	out <- c.seconds
}

func (c kernelCollector) Collect(out chan<- prometheus.Metric) {
	for _, k := range c.dev.KernelStats() {
		out <- prometheus.MustNewConstMetric(c.launches, prometheus.CounterValue, float64(k.Launches), k.Name)
		out <- prometheus.MustNewConstMetric(c.seconds, prometheus.CounterValue, k.Time.Seconds(), k.Name)
	}
}

func handler(dev *tm.Device) http.Handler {
	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(collector{dev}, newKernelCollector(dev))
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("/dump", func(w http.ResponseWriter, _ *http.Request) { _ = dev.Dump(w) })
	return mux
}

func main() {
	address := flag.String("listen", "localhost:2112", "where to serve")
	device := flag.String("device", "", "an ID from tidemark devices")
	flag.Parse()
	dev, err := tm.Open(*device)
	if err != nil {
		log.Fatal(err)
	}
	x, err := tm.NewBuffer[int32](dev, 1<<20)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		s := dev.NewStream(context.Background())
		for range time.Tick(time.Millisecond) {
			x.Fill(s, 1)
		}
	}()
	log.Printf("serving http://%s/metrics", *address)
	log.Fatal(http.ListenAndServe(*address, handler(dev)))
}
