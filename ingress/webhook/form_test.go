package webhook

import (
	"net/url"
	"testing"
)

func FuzzUnescapeAgreesWithNetURL(f *testing.F) {
	for _, seed := range []string{"", "%7B%22a+b%22%3a%25%C3%A9", "%", "%7", "%zz", "%2541"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		want, wantErr := url.QueryUnescape(value)
		if got, err := unescape([]byte(value)); string(got) != want || (err == nil) != (wantErr == nil) {
			t.Errorf("%q, %v; want %q, %v", got, err, want, wantErr)
		}
	})
}
