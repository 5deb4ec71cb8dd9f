package receiver

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	secretKey = "token"
	// secretLife is how long a reading of the Secret is used, a failed one too.
	// It bounds both the delay of a rotation and the load that strangers can put
	// on the API server.
	secretLife  = 5 * time.Second
	readTimeout = 5 * time.Second
)

// A sharedSecret is the token that senders prove they know.
type sharedSecret struct {
	reader client.Reader
	key    client.ObjectKey
	log    logr.Logger

	// mu is held while reading, so that a burst of webhooks costs one request.
	mu      sync.Mutex
	value   []byte
	expires time.Time
}

// token returns the current token, or nothing if there is none.
func (s *sharedSecret) token(ctx context.Context) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.expires) {
		return s.value
	}
	// A sender who hangs up must not spoil the reading for the others.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	var secret corev1.Secret
	err := s.reader.Get(ctx, s.key, &secret)
	s.value, s.expires = bytes.TrimSpace(secret.Data[secretKey]), time.Now().Add(secretLife)
	if err == nil && len(s.value) == 0 {
		err = errors.New("the key " + secretKey + " is missing or empty")
	}
	if err != nil {
		s.log.Error(err, "Refusing all webhooks until --receiver-secret can be read", "secret", s.key.String())
	}
	return s.value
}
