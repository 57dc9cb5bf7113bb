package config

import (
	"strings"
	"testing"
)

func TestAHostsNameIsBoundedApartFromItsWildcardAndPort(t *testing.T) {
	for _, form := range []string{"NAME", "*.NAME", "NAME:8443", "*.NAME:65535"} {
		for length, want := range map[int]bool{253: true, 254: false} {
			_, err := hostName(strings.Replace(form, "NAME", strings.Repeat("a", length), 1))
			if (err == nil) != want {
				t.Errorf("%s with a name of %d bytes: got %v", form, length, err)
			}
		}
	}
}
