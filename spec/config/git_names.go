package config

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"loop/spec"
)

// Repo reads "Owner/Name", a web or clone URL or an ssh address, and returns
// "owner/name". It refuses the URL of another server, where the same name would be
// somebody else's repository. The error does not repeat the text: a remote may hold a token.
func (c *Config) Repo(text string) (string, error) {
	repo, host, err := splitRepo(text)
	if err != nil {
		return "", err
	}
	web, err := url.Parse(c.WebURL())
	// A host with no dot is an alias from ssh's own configuration, or is absent.
	namesOtherServer := strings.Contains(host, ".") && !gitHubCom.MatchString(host)
	if err == nil && namesOtherServer && !strings.EqualFold(host, web.Hostname()) {
		return "", errors.New("is not on " + web.Host + ": for GitHub Enterprise Server, set github.baseURL to https://HOST/api/v3/")
	}
	return repo, nil
}

func splitRepo(text string) (repo, host string, err error) {
	path := strings.ToLower(strings.TrimSpace(text))
	first, rest, _ := strings.Cut(path, "/")
	switch u, err := url.Parse(path); {
	case err == nil && u.Host != "":
		host, path = u.Hostname(), u.Path
	case strings.Contains(first, ":"):
		host, path, _ = strings.Cut(path, ":")
		host = host[strings.LastIndex(host, "@")+1:]
	case first == "": // a local path
		path = ""
	case strings.Contains(first, "."):
		host, path = first, rest
	}
	parts := strings.Split(strings.Trim(path, "/"), "/")
	if host != "" && len(parts) > 2 {
		parts = parts[:2] // the URL of any page in the repository will do
	}
	repo = strings.TrimSuffix(strings.Join(parts, "/"), ".git")
	if !spec.ValidRepo(repo) {
		return "", "", errors.New("not a repository: write owner/name, or its URL")
	}
	return repo, host, nil
}

// gitHubCom matches github.com, and the customary ssh alias for a second account, such as github.com-work.
var gitHubCom = regexp.MustCompile(`(?i)^(www\.|ssh\.)?github\.com(-[\w-]+)?$`)

// BranchOf names the branch of a new item.
func (w Workspace) BranchOf(item spec.Ref) string {
	return strings.Replace(w.Branch, "{number}", strconv.Itoa(item.Number()), 1)
}

// numberedName allows no digit next to {number}, so that the number can be read back from a branch's name.
var numberedName = regexp.MustCompile(`^([\w./-]*[A-Za-z_./-])?\{number\}([A-Za-z_./-][\w./-]*)?$`)

func branchTemplate(text string) (string, error) {
	if !numberedName.MatchString(text) || !spec.ValidBranch(text) {
		return "", errors.New("must be a branch's name with {number} in it once, such as 'loop/{number}': " +
			"use letters, digits and . _ - /, with no digit next to {number}")
	}
	return text, nil
}

func baseBranch(text string) (string, error) {
	text = strings.TrimPrefix(text, "refs/heads/")
	if text != "" && !spec.ValidBranch(text) {
		return "", errors.New("must be a branch's name, such as develop")
	}
	return text, nil
}
