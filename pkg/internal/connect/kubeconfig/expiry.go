package kubeconfig

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// Expiry returns when the client certificate or the JWT in cfg expires,
// whichever does so first. It reports false if neither says, as with a plugin
// or an opaque token. Nothing is verified, so the time is only a forecast.
func Expiry(cfg *rest.Config) (time.Time, bool) {
	expiry, known := tokenExpiry(cfg.BearerToken)
	if chain, err := cert.ParseCertsPEM(cfg.CertData); err == nil && (!known || chain[0].NotAfter.Before(expiry)) {
		return chain[0].NotAfter, true
	}
	return expiry, known
}

func tokenExpiry(token string) (time.Time, bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}, false
	}
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expiry <= 0 {
		return time.Time{}, false
	}
	return time.Unix(int64(claims.Expiry), 0), true
}
