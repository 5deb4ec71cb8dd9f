package member

import (
	"context"
	"net/http"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// clockSkew is how far the clocks of one cluster's API servers may differ.
const clockSkew = time.Minute

// longQuiet reports whether the CRD itself proves that its versions have not
// changed for the settling time.
func (m *Member) longQuiet(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, settle time.Duration) bool {
	if crd.Generation == 1 {
		return true
	}
	// Whoever last changed spec.versions, which is atomic, owns it since.
	var changed time.Time
	for _, entry := range crd.ManagedFields {
		if entry.FieldsV1 != nil && entry.Time != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:versions"`) && entry.Time.After(changed) {
			changed = entry.Time.Time
		}
	}
	if changed.IsZero() {
		return false
	}
	now, err := m.clock(ctx)
	return err == nil && now.Sub(changed) > settle+clockSkew
}

// clock returns the server's time, the only one that its timestamps compare with.
func (m *Member) clock(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.raw.Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	resp, err := m.http.Do(req)
	if err != nil {
		return time.Time{}, err
	}
	_ = resp.Body.Close()
	return http.ParseTime(resp.Header.Get("Date"))
}
