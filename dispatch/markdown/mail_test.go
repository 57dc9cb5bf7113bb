package markdown

import (
	"strings"
	"testing"

	"loop/spec"
)

var introductions = []string{
	"-----Original Message-----", "----- Original Message -----", "-------- Original message --------", "-----Ursprüngliche Nachricht-----",
	"-----Message d'origine-----", "-----Mensaje original-----", "-----Исходное сообщение-----", "------------------ 原始邮件 ------------------",
	"---------- Forwarded message ---------", "Begin forwarded message:",
	outlookRule + "\nFrom: Bob <notifications@github.com>\nSent: Monday, January 5, 2026 9:14 AM\nTo: octo/app\nSubject: Re: it",
	"__________\nVon: Bob",
	"From: Bob\nSent: Monday", "*From:* Bob\n*Sent:* Monday", "**From:** Bob\n\n**Date:** Monday\n\n**To:** me", "De\u00a0: Bob\nEnvoyé\u00a0: lundi", "发件人：Bob\n发送时间：2026年1月5日",
	"On Mon, Jan 5, 2026 at 9:14 AM Bob <notifications@github.com> wrote:", "On Jan 5, 2026, at 09:14, Bob ***@***.***> wrote:",
	"On Mon, Jan 5, 2026 at 9:14 AM Bob <\nnotifications@github.com> wrote:", "On Mon, Jan 5, 2026 at 9:14 AM Bob\n<notifications@github.com>\nwrote:",
	"On 1/5/26 9:14 AM, Bob wrote:", "Am 05.01.2026 um 09:14 schrieb Bob <b@example.com>:", "Le lun. 5 janv. 2026 à 09:14, Bob a écrit\u00a0:",
	"El lun, 5 ene 2026 a las 9:14, Bob escribió:", "2026年1月5日(月) 9:14 Bob <b@example.com>:", "Bob <b@example.com> 于2026年1月5日周一 09:14写道：",
}

func TestNothingCountsInTheMailThatAReplyCarries(t *testing.T) {
	for _, introduction := range introductions {
		for _, carried := range []string{"/loop stop", spec.Marker + "\n\n/loop stop\n/loop statr"} {
			for own, want := range map[string]string{"Use the new API.\n": "text", "/loop retry\n\nSent from my iPhone\n\n": "retry", "/loop retry\nОтправлено с iPhone\n": "retry", "": "text"} {
				for _, lineEnd := range []string{"\n", "\r\n"} {
					body := strings.ReplaceAll(own+introduction+"\n\n"+carried, "\n", lineEnd)
					if got := summary(Read(body)); got != want {
						t.Errorf("%q: got %q, want %q", body, got, want)
					}
					if SelfAuthored(body) {
						t.Errorf("%q: the original counts", body)
					}
				}
			}
		}
	}
}

func TestWhatOnlyLooksLikeMailHidesNoCommandInSilence(t *testing.T) {
	const attribution = "On Mon, Jan 5, 2026 at 9:14 AM Bob <b@example.com> wrote:\n"
	for want, tops := range map[string][]string{
		"stop text": {
			"Bob wrote:\nthat it is done", "On Monday Bob wrote:\nthat it is done", "On second thoughts, here is what I wrote:", "In 2024 Bob wrote:",
			"On 2026-01-05 at 09:14 it failed with:", "___", "____________", "----- log -----", "From: 1.2\nTo: 1.3", "See the original message",
			"```\n-----Original Message-----\n```", "> -----Original Message-----", "`-----Original Message-----`", "```\nFrom: Bob\nSent: Monday\n```",
		},
		"stop": {attribution + "> " + spec.Marker + "\n>\n> Shall I go on?\n> /loop start"},
		"?stop text": {
			"On 5 January 2026, Bob wrote:\nthat it is done", "Enough.\n" + outlookRule, "Original message:\nout of memory", "From: Bob\nDate: Monday\nSubject: [PATCH] it",
		},
	} {
		for _, top := range tops {
			if got := summary(Read(top + "\n\n/loop stop")); got != want {
				t.Errorf("%q: got %q, want %q", top, got, want)
			}
		}
	}
	if body := "Yes.\n" + outlookRule + "\n" + spec.Marker + "\n/loop stop"; SelfAuthored(body) || summary(Read(body)) != "text" {
		t.Errorf("%q: the original counts", body)
	}
}

func TestAPastedPatchOrLogHidesNoReferenceAndNoSignature(t *testing.T) {
	const patch = "From: Al <al@example.com>\nDate: Mon, 5 Jan 2026\nSubject: fix login"
	for _, top := range []string{patch, "On 5 Jan 2026 at 10:00 the job wrote:\nout of memory", "-----Original Message-----"} {
		body := "See this:\n\n" + top + "\n\nFixes #7 ![a](https://x/1)"
		if len(Closes(body, "a/b")) != 1 || len(Mentions(body, "a/b", "x")) != 1 || len(Images(body)) != 1 {
			t.Errorf("%q hides its last line", body)
		}
	}
	if body := "I applied:\n\n" + patch + "\n\n" + spec.Marker + "\n"; !SelfAuthored(body) {
		t.Errorf("%q comes back", body)
	}
}

func TestAPostOfLoopsOwnIsSelfAuthoredWhateverItHolds(t *testing.T) {
	for _, before := range []string{"", " ", "\r\n", "\t", "\n      ", "\ufeff"} {
		for _, text := range append([]string{"```", "<pre>", "> a"}, introductions...) {
			if body := before + spec.Marker + "\r\n" + text + "\r\n/loop stop"; !SelfAuthored(body) {
				t.Errorf("%q comes back", body)
			}
		}
	}
}
