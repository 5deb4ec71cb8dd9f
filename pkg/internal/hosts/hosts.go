// Package hosts reads the annotation by which a Secret's owner says where its
// credentials may be sent.
package hosts

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// A List is the hosts that one Secret allows. The zero List, which goes with
// credentials that come from no Secret, allows none.
type List struct {
	namespace, secret string
	entries           []entry
}

// An entry with no port stands for every port of its host.
type entry struct{ host, port string }

// Of reads a Secret's annotation. Commas or white space part its entries.
func Of(secret *metav1.ObjectMeta) (List, error) {
	list := List{namespace: secret.Namespace, secret: secret.Name}
	fields := strings.FieldsFunc(secret.Annotations[v1alpha1.AnnotationHosts], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i, field := range fields {
		parsed, ok := parse(field)
		if !ok {
			// The entry is not repeated, in case it is a URL with a password.
			return List{}, fmt.Errorf("entry %d of the annotation %s of Secret %s is not a host; write example.com or example.com:8443, with no scheme, path or wildcard",
				i+1, v1alpha1.AnnotationHosts, secret.Name)
		}
		list.entries = append(list.entries, parsed)
	}
	return list, nil
}

// parse gives each host one spelling. What it accepts is safe in a shell's quotes.
func parse(hostPort string) (entry, bool) {
	// Some letters have an ASCII lower case, and yet name another host.
	if strings.ContainsFunc(hostPort, func(r rune) bool { return r > unicode.MaxASCII }) {
		return entry{}, false
	}
	if address, err := netip.ParseAddr(hostPort); err == nil && address.Is6() {
		hostPort = "[" + hostPort + "]"
	}
	u := url.URL{Host: hostPort}
	e := entry{strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), u.Port()}
	if e.port != "" {
		number, err := strconv.ParseUint(e.port, 10, 16)
		if err != nil {
			return e, false
		}
		e.port = strconv.FormatUint(number, 10)
	}
	if address, err := netip.ParseAddr(e.host); err == nil {
		e.host = address.String()
		return e, address.Zone() == ""
	}
	// Resolvers accept underscores, and Docker Compose makes such names.
	return e, len(validation.IsDNS1123Subdomain(strings.ReplaceAll(e.host, "_", "a"))) == 0
}

func (e entry) String() string {
	host := e.host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return strings.TrimSuffix(host+":"+e.port, ":")
}

// Empty reports whether the Secret names no host.
func (l List) Empty() bool { return len(l.entries) == 0 }

// Allows reports whether the credentials may be sent to an address, of which the
// scheme, the host and the port count.
func (l List) Allows(address *url.URL) bool {
	to, ok := parse(address.Host)
	if to.port == "" {
		to.port = map[string]string{"https": "443", "http": "80", "ssh": "22"}[address.Scheme]
	}
	return ok && (slices.Contains(l.entries, to) || slices.Contains(l.entries, entry{host: to.host}))
}

// Check is Allows, with an error that has the command which would allow the address.
func (l List) Check(address *url.URL) error {
	if l.Allows(address) {
		return nil
	}
	to, ok := parse(address.Host)
	if !ok {
		return fmt.Errorf("the credentials of Secret %s are not sent to %.255q, which is not a valid host", l.secret, address.Host)
	}
	var all []string
	for _, e := range l.entries {
		all = append(all, e.String())
	}
	return fmt.Errorf("the annotation %[1]s of Secret %[2]s does not list %[3]s; if that host is meant to get its credentials, run: kubectl -n %[4]s annotate --overwrite secret %[2]s '%[1]s=%[5]s'",
		v1alpha1.AnnotationHosts, l.secret, to, l.namespace, strings.Join(append(all, to.String()), ","))
}
