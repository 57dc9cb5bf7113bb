package environ

import (
	"regexp"
	"strings"
)

// A shape is how one kind of secret looks. Each is narrow, since a permission request with a masked
// part cannot be allowed. Most start with fixed text, which a regular expression finds quickly.
type shape struct {
	pattern *regexp.Regexp // if it has a group, only that is masked
	// holds, if it is set, tells a secret from a name or a placeholder.
	holds func(secret string) bool
	// anywhere says that it may follow a letter.
	anywhere bool
}

const (
	keyName = `[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----`
	// keyLine and keyGap are a line of a key and what stands between two, also inside a JSON string.
	keyLine = `[A-Za-z0-9+/=]{16,}`
	keyGap  = `(?:\s|\\[rn])+`
)

var re = regexp.MustCompile

var shapes = []shape{
	// GitHub; an installation's token may be ghs_APPID_JWT.
	{pattern: re(`gh(?:s_\d+_[\w-]{8,}(?:\.[\w-]+){0,2}|[pousr]_\w{16,})`)},
	{pattern: re(`github_pat_\w{16,}`)},
	{pattern: re(`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+`)}, // a JWT
	// Anthropic, OpenAI and those that copy them.
	{pattern: re(`sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})`), holds: looksRandom},
	// AWS. A secret key has no shape of its own.
	{pattern: re(`A[KS]IA[A-Z0-9]{16}\b`)},
	{pattern: re(`(?i:secret_?access_?key|aws_?session_?token)["']?[ \t]*[=: ][ \t]*["']?([A-Za-z0-9+/=]{40,})`), anywhere: true},
	// Google
	{pattern: re(`AIza[\w-]{35,}`)},
	{pattern: re(`ya29\.[\w.-]{20,}`)},
	{pattern: re(`GOCSPX-[\w-]{20,}`)},
	// Slack
	{pattern: re(`x(?:ox[a-z]|app)-\d[\w-]{9,}`)},
	{pattern: re(`hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,})`), holds: looksRandom},
	// Registries
	{pattern: re(`npm_[A-Za-z0-9]{36,}`)},
	{pattern: re(`pypi-AgE[\w-]{30,}`)},
	{pattern: re(`dckr_pat_[\w-]{20,}`)},
	{pattern: re(`hf_[A-Za-z0-9]{34,}`)},
	// GitLab
	{pattern: re(`gl(?:pat|dt|rt|cbt|ptt|oas|soat|agent)-[\w-]{20,}(?:\.\w{2}\.\w{9})?`)},
	// Stripe and SendGrid
	{pattern: re(`sk_(?:live|test)_[A-Za-z0-9]{16,}`)},
	{pattern: re(`rk_(?:live|test)_[A-Za-z0-9]{16,}`)},
	{pattern: re(`whsec_[A-Za-z0-9+/=]{24,}`)},
	{pattern: re(`SG\.[\w-]{22}\.[\w-]{43}`)},
	// A private key: whole, without its end, or without its start.
	{pattern: re(`-----BEGIN ` + keyName + `(?:[^-]|-[^-])*-{5,6}END ` + keyName), holds: re(`[A-Za-z0-9+/]{40}`).MatchString, anywhere: true},
	{pattern: re(`-----BEGIN ` + keyName + `(?:` + keyGap + keyLine + `)+`), anywhere: true},
	// A password in a URL. An image's name may look like one: docker://alpine:3@sha256:...
	{pattern: re(`://[^\s/?#:"'\[]*:([^\s/?#"']+)@(?:sha\d+:)?`), holds: isLiteral, anywhere: true},
	{pattern: re(`(?i:bearer|authorization["']?:[ \t]*["']?(?:basic|token))[ \t]+([\w.~+/-]{16,}=*)`), holds: looksRandom},
}

// keyEnd is slow to look for, so findTokens first looks for its fixed text.
var keyEnd = re(`(?:` + keyLine + keyGap + `)+(?:[A-Za-z0-9+/=]+` + keyGap + `)?-----END ` + keyName)

func findTokens(text string) (found []span) {
	for _, s := range shapes {
		for _, at := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			secret := span{at[len(at)-2], at[len(at)-1]}
			isImage := strings.HasSuffix(text[:at[1]], ":")
			if !isImage && (s.anywhere || startsWord(text, at[0])) && (s.holds == nil || s.holds(text[secret.start:secret.end])) {
				found = append(found, secret)
			}
		}
	}
	if strings.Contains(text, "-----END ") {
		for _, at := range keyEnd.FindAllStringIndex(text, -1) {
			found = append(found, span{at[0], at[1]})
		}
	}
	return found
}

// wordBreak matches what may come before a word: also an escape, such as \n, %20 or a terminal's colour.
var wordBreak = re(`(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2}|\[[\d;]*[mK])$`)

func startsWord(text string, at int) bool { return wordBreak.MatchString(text[max(0, at-24):at]) }

// looksRandom tells a key from words such as your-token-goes-here or YOUR_ACCESS_TOKEN.
func looksRandom(text string) bool {
	mixedCase := text != strings.ToLower(text) && text != strings.ToUpper(text)
	return mixedCase || strings.ContainsAny(text, "0123456789") || !strings.ContainsAny(text, "-_./")
}

// isLiteral tells a password from a variable or a placeholder for one.
func isLiteral(text string) bool { return !placeholder.MatchString(text) }

var placeholder = re(`^(?:\$\w+|\$?\{.*\}|<.*>|%s|\*+)$`)
