package objects

import (
	"context"
	"errors"
	"strings"
)

// webhookFaults maps what a server says of a failed conversion to what may be shown. A
// webhook's words can quote objects, so no part of the server's text is ever copied. The
// sentences that stand for status codes are client-go's. The first match counts.
var webhookFaults = []struct{ said, shown string }{
	{"an error on the server (", "it answers with a server error (HTTP 5xx)"},
	{"the server could not find the requested resource", "it answers 404 Not Found"},
	{"the server is currently unable to handle the request", "it answers 503 Service Unavailable"},
	{"the server has asked for the client to provide credentials", "it answers 401 Unauthorized"},
	{"the server rejected our request for an unknown reason", "it answers 400 Bad Request"},
	{"the server does not allow this method", "it answers 405 Method Not Allowed"},
	{"the server has received too many requests", "it answers 429 Too Many Requests"},
	{"the server was unable to return a response in the time allotted", "it answers 504 Gateway Timeout"},
	{"x509: certificate signed by unknown authority", "x509: certificate signed by unknown authority, so the caBundle does not match"},
	{"x509: certificate has expired or is not yet valid", "x509: certificate has expired or is not yet valid"},
	{"x509: certificate is valid for", "x509: certificate is valid for another name"},
	{"x509: ", "x509: its certificate is not accepted"},
	{"unable to load root certificates", "unable to load root certificates from the caBundle"},
	{"server gave HTTP response to HTTPS client", "server gave HTTP response to HTTPS client"},
	{"TLS handshake timeout", "TLS handshake timeout"},
	{"tls: ", "the TLS handshake fails"},
	{"no endpoints available for service", "no endpoints available for its service"},
	{`: service "`, "its service is not found"},
	{"connection refused", "connection refused"},
	{"connection reset", "connection reset by peer"},
	{"no such host", "no such host"},
	{"no route to host", "no route to host"},
	{"network is unreachable", "network is unreachable"},
	{"i/o timeout", "i/o timeout"},
	{"deadline exceeded", timedOut},
	{": EOF", "it closes the connection (EOF)"},
	{" returned ", "its answer is not a valid conversion"},
}

const timedOut = "no answer in time"

func webhookFault(said string) string {
	for _, fault := range webhookFaults {
		if strings.Contains(said, fault.said) {
			return fault.shown
		}
	}
	return "it answers with an error of its own, which may quote objects (kubectl get through each version shows it)"
}

// WebhookFault says why a read that needs a conversion has failed, for an error of this package.
func WebhookFault(err error) string {
	if known, ok := errors.AsType[refusal](err); ok && known.fault != "" {
		return known.fault
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return timedOut
	}
	return err.Error()
}
