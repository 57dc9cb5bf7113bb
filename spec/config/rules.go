package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A rule returns a value in its standard form, or says what is wrong without repeating it.
type rule func(text string) (string, error)

func (p *problems) apply(key string, value *string, check rule) {
	standard, err := check(*value)
	if err != nil {
		p.add(key, err.Error())
		return
	}
	*value = standard
}

// applyToName is apply for a name or a path, which may have been damaged when it was copied.
func (p *problems) applyToName(key string, value *string, check rule) {
	*value = strings.TrimFunc(*value, isInvisible)
	if strings.IndexAny(*value, "“”‘’") == 0 {
		p.add(key, "starts with a curly quote: use straight ones")
	}
	p.apply(key, value, check)
}

// applyToList splits a list's entries at each separator, applies a rule to the parts, and drops repeats.
func (p *problems) applyToList(key string, list *[]string, isSeparator func(rune) bool, check rule) {
	entries := *list
	*list = entries[:0:0] // nil stays nil, which for authorizedUsers means absent
	for i, entry := range entries {
		for part := range strings.FieldsFuncSeq(strings.TrimFunc(entry, isInvisible), isSeparator) {
			p.applyToName(entryKey(key, i), &part, check)
			if !slices.Contains(*list, part) {
				*list = append(*list, part)
			}
		}
	}
}

func isInvisible(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' || c == '\ufeff' }

func endsWord(c rune) bool { return c == ',' || unicode.IsSpace(c) }

func endsCommand(c rune) bool { return c == ',' || c == '\n' }

func endsLine(c rune) bool { return c == '\n' }

func matching(syntax, advice string) rule {
	return func(text string) (string, error) {
		if !regexp.MustCompile(syntax).MatchString(text) {
			return "", errors.New(advice)
		}
		return text, nil
	}
}

func oneOf(choices ...string) rule {
	return func(text string) (string, error) {
		if !slices.Contains(choices, strings.ToLower(text)) {
			return "", errors.New("must be one of: " + strings.Join(choices, ", "))
		}
		return strings.ToLower(text), nil
	}
}

var (
	variableSyntax = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	secretSyntax   = regexp.MustCompile(`^(gh[pousr]_|github_pat_|[0-9a-fA-F]{32,}$)`)
	loginSyntax    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,38}(\[bot\])?$`)
)

func variableName(text string) (string, error) {
	if !variableSyntax.MatchString(text) || secretSyntax.MatchString(text) {
		return "", errors.New("must be the name of an environment variable, such as MY_TOKEN, and not its value (which goes in the environment or in env.file)")
	}
	return text, nil
}

func login(text string) (string, error) {
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		text = strings.Trim(u.Path, "/")
	}
	text = strings.TrimPrefix(text, "@")
	if !loginSyntax.MatchString(text) {
		return "", errors.New("not a GitHub login: name each person, as octocat or 'dependabot[bot]' (no teams, wildcards or e-mail addresses)")
	}
	return text, nil
}

var errCredentials = errors.New("has credentials in it, which would show in logs and process lists: remove them, and put the token in a variable of github.tokenEnv")

func baseURL(text string) (string, error) {
	u, err := url.Parse(text)
	isWebURL := err == nil && u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http")
	switch {
	case strings.Contains(text, "@"):
		return "", errCredentials
	case !isWebURL || strings.ContainsAny(text, "?#"):
		return "", errors.New("must be the API's root, such as https://api.github.com/ or https://HOST/api/v3/")
	case gitHubCom.MatchString(u.Hostname()):
		return "", errors.New("is GitHub's website, not its API: write https://api.github.com/, or remove it")
	}
	u.Host = strings.ToLower(u.Host)
	return strings.TrimRight(u.String(), "/") + "/", nil
}

func (c *Config) cloneURL(text string) (string, error) {
	if text == "" {
		return c.WebURL() + "/{repo}.git", nil
	}
	if !strings.Contains(text, "{repo}") && len(c.Repos) > 1 {
		return "", errors.New("would be the same for every repository: put {repo} where owner/name goes")
	}
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		user, _, hasUser := strings.Cut(rest, "@")
		hasPassword := hasUser && strings.Contains(user, ":")
		// ssh needs a user name. Over HTTP, people put a token there or in the query.
		isHTTP := strings.HasPrefix(strings.ToLower(scheme), "http")
		if hasPassword || (isHTTP && strings.ContainsAny(rest, "@?")) {
			return "", errCredentials
		}
		return text, nil
	}
	if first, _, _ := strings.Cut(text, "/"); strings.Contains(first, ":") {
		return text, nil // ssh's host:path
	}
	return c.path(text)
}

// ListenAddress returns host:port for that or for a bare port, which is on loopback.
func ListenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", errors.New("must be host:port, or a port")
	}
	return text, nil
}

func pattern(text string) (string, error) {
	text = strings.TrimRight(text, "\n") // a block value ends with one
	if strings.Contains(text, "\n") {
		return "", errors.New("is matched against one line of the screen at a time: write it on one line, with | between alternatives")
	}
	_, err := regexp.Compile(text)
	if bad, ok := errors.AsType[*syntax.Error](err); ok { // its own message repeats the text
		return "", fmt.Errorf("not a regular expression (%s): put \\ before punctuation that is meant literally", bad.Code)
	}
	return text, err
}
