package main

import (
	"net/http"
	"strings"
	"sync/atomic"
)

// traffic counts the bodies of responses. Those about the Lease go by time, and so apart.
type traffic struct{ bytes, leaseBytes, renewals atomic.Int64 }

func (t *traffic) count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sum := &t.bytes
		if strings.Contains(r.URL.Path, "/leases/") {
			sum = &t.leaseBytes
			defer t.renewals.Add(1)
		}
		next.ServeHTTP(countingWriter{w, sum}, r)
	})
}

type countingWriter struct {
	http.ResponseWriter
	sum *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.sum.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}

// Unwrap lets a watch be flushed.
func (w countingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
