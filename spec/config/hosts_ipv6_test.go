package config

import "testing"

func TestAllowHostsTakesAnIPv6AddressInBrackets(t *testing.T) {
	for entry, want := range map[string]bool{"[2001:db8::1]": true, "[2001:DB8::1]:8443": true, "2001:db8::1": false, "[beef]": false, "a.test:123456": false} {
		if _, err := hostName(entry); (err == nil) != want {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}
