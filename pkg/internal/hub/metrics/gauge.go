package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// gauge is a metric whose series are made at each scrape.
type gauge struct{ desc *prometheus.Desc }

func newGauge(name, help string, labels ...string) gauge {
	return gauge{prometheus.NewDesc(name, help, labels, nil)}
}

func (g gauge) is(value int64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(value), labels...)
}

func (g gauge) at(t time.Time, labels ...string) prometheus.Metric {
	return g.is(t.Unix(), labels...)
}

func (g gauge) holds(condition *metav1.Condition, labels ...string) prometheus.Metric {
	if condition.Status == metav1.ConditionTrue {
		return g.is(1, labels...)
	}
	return g.is(0, labels...)
}

func describe(out chan<- *prometheus.Desc, gauges ...gauge) {
	for _, g := range gauges {
		out <- g.desc
	}
}
