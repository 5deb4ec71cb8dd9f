package receiver

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

const (
	headerSignature = "X-Hub-Signature-256" // GitHub
	headerToken     = "X-Gitlab-Token"
)

// authentic reports, in constant time, whether the sender knows token.
func authentic(header http.Header, body, token []byte) bool {
	if signature := header.Get(headerSignature); signature != "" {
		mac := hmac.New(sha256.New, token)
		mac.Write(body)
		return hmac.Equal([]byte(signature), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
	}
	// Comparing digests keeps the token's length secret too.
	got, want := sha256.Sum256([]byte(header.Get(headerToken))), sha256.Sum256(token)
	return hmac.Equal(got[:], want[:])
}

func isPush(header http.Header) bool {
	gitlab := header.Get("X-Gitlab-Event")
	return header.Get("X-GitHub-Event") == "push" || gitlab == "Push Hook" || gitlab == "Tag Push Hook"
}

// pushedRepositories returns the addresses of a push's repository, as
// repositoryOf spells them. HTTPS and SSH may be on different hosts.
func pushedRepositories(header http.Header, body []byte) (map[string]bool, error) {
	if strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		// This is GitHub's default.
		if form, err := url.ParseQuery(string(body)); err == nil && form.Has("payload") {
			body = []byte(form.Get("payload"))
		}
	}
	var push struct {
		GitHub struct {
			HTTP string `json:"clone_url"`
			SSH  string `json:"ssh_url"`
		} `json:"repository"`
		GitLab struct {
			HTTP string `json:"git_http_url"`
			SSH  string `json:"git_ssh_url"`
		} `json:"project"`
	}
	if json.Unmarshal(body, &push) != nil {
		return nil, errors.New("the body is not the JSON of a push")
	}
	repositories := map[string]bool{}
	for _, address := range []string{push.GitHub.HTTP, push.GitHub.SSH, push.GitLab.HTTP, push.GitLab.SSH} {
		if repository := repositoryOf(address); repository != "" {
			repositories[repository] = true
		}
	}
	if len(repositories) == 0 {
		return nil, errors.New("the push names no repository")
	}
	return repositories, nil
}

// repositoryOf reduces a Git URL to host/path, which its HTTPS and SSH forms
// share, or to "" if it is none. A false match only costs a poll.
func repositoryOf(address string) string {
	if !strings.Contains(address, "://") {
		colon := strings.LastIndex(address, ":")
		if colon < 0 {
			return ""
		}
		address = "ssh://" + address[:colon] + "/" + address[colon+1:]
	}
	u, err := url.Parse(strings.ToLower(address))
	if err != nil || u.Hostname() == "" {
		return ""
	}
	return u.Hostname() + "/" + strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
}
