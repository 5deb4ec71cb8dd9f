package kubeconfig

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

// providersFile has a provider that runs the test's own binary, which is never started.
func providersFile(t *testing.T, more string) (string, Policy) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	const format = `{"providers": [
{"name": "first", "execConfig": {"apiVersion": "client.authentication.k8s.io/v1", "command": %q,
  "args": ["own"], "env": [{"name": "REGION", "value": "own"}, {"name": "CONFIG", "value": "own"}]}%s},
{"name": "second", "execConfig": {"apiVersion": "client.authentication.k8s.io/v1", "command": %[1]q}}
]}`
	return fmt.Sprintf(format, self, more), Policy{AllowExec: []string{self[strings.LastIndex(self, "/")+1:]}}
}

func TestAProfileIsHeldToAKubeconfigsRules(t *testing.T) {
	const (
		server  = "server: https://a.test"
		own     = "https://a.test [own] [{REGION own} {CONFIG own}]"
		appends = `, "profileSourcedCLIArgsPolicy": "Append", "profileSourcedEnvVarsPolicy": "AppendIfNotExists"`
		replace = `, "profileSourcedEnvVarsPolicy": "Replace"`
	)
	offers := func(cluster string) string { return "accessProviders: [{name: first, cluster: {" + cluster + "}}]" }
	adds := func(args, env string) string {
		return offers(fmt.Sprintf("%s, extensions: [{name: %s, extension: %s}, {name: %s, extension: %s}]", server, argsExtension, args, envExtension, env))
	}
	for _, tc := range []struct {
		name, policies, status, want string
		unsafe                       bool
	}{
		{name: "the older list", status: "credentialProviders: [{name: first, cluster: {" + server + "}}]", want: own},
		{name: "the newer list wins", status: offers(server) + "\ncredentialProviders: [{name: first, cluster: {server: https://b.test}}]", want: own},
		{name: "the file's order", status: "accessProviders: [{name: second, cluster: {server: https://b.test}}, {name: first, cluster: {" + server + "}}]", want: own},
		{name: "additions are ignored", status: adds("[more]", "{PATH: hidden}"), want: own},
		{name: "appended", policies: appends, status: adds("[more, 1]", "{REGION: x, CONFIG: x, ZONE: z}"), want: "[own more 1] [{REGION own} {CONFIG own} {ZONE z}]"},
		{name: "replaced", policies: replace, status: adds("[more]", "{REGION: x}"), want: "[own] [{CONFIG own} {REGION x}]"},
		{name: "a steering variable", policies: appends, status: adds("[]", "{LD_PRELOAD: hidden}"), want: "--allow-exec-env", unsafe: true},
		{name: "the operator's steering variable", policies: replace, status: adds("[]", "{CONFIG: hidden}"), want: "--allow-exec-env", unsafe: true},
		{name: "a file", status: offers(server + ", certificate-authority: hidden"), want: "certificate-authority is refused", unsafe: true},
		{name: "no verification", status: offers(server + ", insecure-skip-tls-verify: true"), want: "--allow-insecure-tls", unsafe: true},
		{name: "no TLS", status: offers("server: http://hidden.test"), want: "--allow-insecure-tls", unsafe: true},
		{name: "bad arguments", policies: appends, status: adds("{hidden: x}", "{}"), want: "not a list of strings"},
		{name: "bad variables", policies: appends, status: adds("[]", "[hidden]"), want: "not a map of strings"},
		{name: "bad certificate", status: offers(server + ", certificate-authority-data: hidden!"), want: "base64"},
		{name: "no server", status: offers(""), want: "has no server"},
		{name: "no status", want: "none of the providers in --clusterprofile-provider-file: first, second"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			file, policy := providersFile(t, tc.policies)
			var status any
			var err error
			if policy.providers, err = policy.parseProviders([]byte(file)); err != nil {
				t.Fatal(err)
			}
			if err := yaml.Unmarshal([]byte(tc.status), &status); err != nil {
				t.Fatal(err)
			}
			profile := &Profile{}
			profile.Object = map[string]any{"status": status}
			// The second load shows whatever the first has left in the provider.
			first, _ := loadProfile(profile, policy)
			access, err := loadProfile(profile, policy)
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprint(access.Host, " ", access.ExecProvider.Args, access.ExecProvider.Env)
			}
			_, unsafe := errors.AsType[*UnsafeError](err)
			if !strings.Contains(got, tc.want) || strings.Contains(got, "hidden") || unsafe != tc.unsafe || first.Fingerprint != access.Fingerprint {
				t.Errorf("got %s (unsafe: %t), want %s", got, unsafe, tc.want)
			}
		})
	}
}

func TestAProvidersFileIsReadAsPeopleSaveIt(t *testing.T) {
	file, policy := providersFile(t, "")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{file + "\n\n", "\uFEFF" + strings.ReplaceAll(file, "\n", "\r\n"), wide} {
		if providers, err := policy.parseProviders([]byte(saved)); err != nil || len(providers) != 2 {
			t.Errorf("%.20q: got %v, %v", saved, providers, err)
		}
	}
}

func TestAFaultInAProvidersFileIsNamed(t *testing.T) {
	file, policy := providersFile(t, "")
	with := func(old, text string) string { return strings.Replace(file, old, text, 1) }
	for want, text := range map[string]string{
		"no providers":                     "",
		"line 3: invalid character":        with(`["own"]`, `["own",]`),
		"line 3: json: cannot unmarshal":   with(`["own"]`, `"own"`),
		`line 3: json: unknown field "ar"`: with(`"args"`, `"ar"`),
		"line 6: there is more":            file + "\n" + file,
		"providers[1]: an earlier":         with("second", "first"),
		"execConfig.apiVersion must be":    with("/v1", "/v2"),
		"use Ignore or Append":             with(`"first"`, `"first", "profileSourcedCLIArgsPolicy": "Replace"`),
		"AppendIfNotExists or Replace":     with(`"first"`, `"first", "profileSourcedEnvVarsPolicy": "Append"`),
		"add that name to --allow-exec":    with(policy.AllowExec[0]+`"`, `other"`),
	} {
		if _, err := policy.parseProviders([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
