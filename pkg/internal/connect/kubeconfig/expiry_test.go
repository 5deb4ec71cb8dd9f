package kubeconfig

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

func TestTheCredentialThatExpiresFirstCounts(t *testing.T) {
	pem, _, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	chain, err := cert.ParseCertsPEM(pem)
	if err != nil {
		t.Fatal(err)
	}
	end := chain[0].NotAfter
	early, late := end.Add(-time.Hour), end.Add(time.Hour)
	jwt := func(claims string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".x"
	}
	until := func(end time.Time) string { return jwt(fmt.Sprintf(`{"exp": %d}`, end.Unix())) }

	for name, tc := range map[string]struct {
		token       string
		certificate []byte
		want        time.Time
	}{
		"nothing":           {},
		"opaque token":      {token: "a.b.c"},
		"endless token":     {token: jwt("{}")},
		"token":             {token: until(late), want: late},
		"certificate":       {certificate: pem, want: end},
		"token first":       {token: until(early), certificate: pem, want: early},
		"certificate first": {token: until(late), certificate: pem, want: end},
	} {
		got, known := Expiry(&rest.Config{BearerToken: tc.token, TLSClientConfig: rest.TLSClientConfig{CertData: tc.certificate}})
		if !got.Equal(tc.want) || known == tc.want.IsZero() {
			t.Errorf("%s: got %v, %t, want %v", name, got, known, tc.want)
		}
	}
}
