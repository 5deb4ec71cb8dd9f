package receiver

import "testing"

func TestEveryFormOfAnAddressNamesOneRepository(t *testing.T) {
	const repository = "git.example.test/team/crds"
	for address, want := range map[string]string{
		"https://git.example.test/team/crds":            repository,
		"https://Git.Example.test/Team/crds.git/":       repository,
		"ssh://git@git.example.test:2222/team/crds.git": repository,
		"git@git.example.test:team/crds.git":            repository,
		"git.example.test:/team/crds":                   repository,
		"https://git.example.test/team/crds-old":        repository + "-old",
		"git@[::1]:crds.git":                            "::1/crds",
		"team/crds":                                     "",
		"":                                              "",
	} {
		if got := repositoryOf(address); got != want {
			t.Errorf("repositoryOf(%q) = %q, want %q", address, got, want)
		}
	}
}
