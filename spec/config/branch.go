package config

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"loop/spec"
)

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
