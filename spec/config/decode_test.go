package config

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type (
	nested struct {
		Label     string                        `json:"label"`
		Plans     map[string][]step             `json:"plans"`
		Rates     map[string]map[string]float64 `json:"rates"`
		PerRepo   map[string]perRepo            `json:"perRepo"`
		Unchanged int                           `json:"unchanged"`
	}
	step struct {
		Name    string   `json:"name"`
		Approve bool     `json:"approve"`
		Wait    Duration `json:"wait"`
	}
	perRepo struct {
		AuthorizedUsers []string `json:"authorizedUsers"`
		Agent           *struct {
			MaxSessions *int  `json:"maxSessions"`
			AllowGh     *bool `json:"allowGh"`
		} `json:"agent"`
	}
)

func TestDecodeMapsAndListsOfStructs(t *testing.T) {
	got := nested{Label: "default", Unchanged: 7}
	p := decode([]byte(`
label:
plans:
	careful:
		- &first {name: 007, approve: yes}
		- name: build
		  wait: 2 hours
	quick: [*first]
rates: {model-4.5: {input: 0.25, output: 3}}
perRepo:
	octo/api.js: {authorizedUsers: [@hubot], agent: {maxSessions: 010, allowGh: off}}
`), &got)
	if err := p.err("c.yaml"); err != nil {
		t.Fatal(err)
	}
	repo := got.PerRepo["octo/api.js"]
	if fmt.Sprint(repo.AuthorizedUsers, *repo.Agent.MaxSessions, *repo.Agent.AllowGh) != "[hubot] 10 false" {
		t.Errorf("the repository's settings are %+v, %+v", repo, repo.Agent)
	}
	first := step{Name: "007", Approve: true}
	want := nested{
		Label: "default", Unchanged: 7, PerRepo: got.PerRepo,
		Plans: map[string][]step{"careful": {first, {Name: "build", Wait: Duration{2 * time.Hour}}}, "quick": {first}},
		Rates: map[string]map[string]float64{"model-4.5": {"input": 0.25, "output": 3}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	p.add(innerKey(entryKey("plans.careful", 1), "wait"), "is too long")
	if got := fmt.Sprint(p.err("c.yaml")); got != "c.yaml:7: plans.careful, entry 2, wait: is too long" {
		t.Errorf("a later check reports %s", got)
	}
}

func TestProblemsInsideMapsAndListsHaveTheirLines(t *testing.T) {
	p := decode([]byte(`plans:
  careful:
    - name: plan
      colour: hunter2
    - {approve: hunter2}
    - hunter2
  careful: []
rates:
  model: {input: hunter2}
perRepo:
  octo/api:
    agent:
      maxSesions: 2
      maxSessions: 2.5
`), new(nested))
	const want = "c.yaml:4: unknown key plans.careful, entry 1, colour: `loop config schema` lists the keys\n" +
		"c.yaml:5: plans.careful, entry 2, approve: must be true or false\n" +
		"c.yaml:6: plans.careful, entry 3: is a section: indent its keys on the lines below; `loop config schema` lists them\n" +
		"c.yaml:7: plans.careful is already set on line 2: merge the two\n" +
		"c.yaml:9: rates.model.input: must be a number, such as 1.5\n" +
		"c.yaml:13: unknown key perRepo.octo/api.agent.maxSesions: did you mean perRepo.octo/api.agent.maxSessions?\n" +
		"c.yaml:14: perRepo.octo/api.agent.maxSessions: must be a whole number in plain digits, such as 5"
	if diff := cmp.Diff(want, fmt.Sprint(p.err("c.yaml"))); diff != "" {
		t.Error(diff)
	}
}
