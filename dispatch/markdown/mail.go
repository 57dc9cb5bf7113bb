package markdown

import (
	"slices"
	"strings"

	"loop/spec"
)

// maxIntroduction bounds the bytes of a line that introduces a mail, or signs one.
const maxIntroduction = 400

// outlookRule is the line that Outlook draws above the original.
const outlookRule = "________________________________"

var (
	// dividers stand between dashes, or before a colon. They are folded, which lowers only A to Z.
	dividers = setOf(`original message, original mail, original email, reply message, replied message, forwarded message,
		begin forwarded message, ursprüngliche nachricht, original-nachricht, originalnachricht, weitergeleitete nachricht,
		anfang der weitergeleiteten nachricht, message d'origine, message d’origine, message original, message initial,
		message transféré, début du message réexpédié, mensaje original, mensaje reenviado, inicio del mensaje reenviado,
		mensagem original, mensagem encaminhada, messaggio originale, messaggio inoltrato, oorspronkelijk bericht,
		origineel bericht, doorgestuurd bericht, ursprungligt meddelande, originalmeddelande, oprindelig meddelelse,
		opprinnelig melding, alkuperäinen viesti, oryginalna wiadomość, wiadomość oryginalna, původní zpráva, původní e-mail,
		eredeti üzenet, Özgün ileti, Исходное сообщение, Пересылаемое сообщение, Пересланное сообщение,
		原始邮件, 邮件原件, 回复的原邮件, 转发的邮件, 原始郵件, 元のメッセージ, 転送メッセージ, 원본 메시지, 원본 메일`)

	fromHeaders = setOf("From, Von, De, Da, Van, Från, Fra, Od, Lähettäjä, Kimden, От, 发件人, 寄件者, 差出人, 보낸 사람")
	sentHeaders = setOf(`Sent, Gesendet, Envoyé, Enviado, Enviado el, Enviada em, Enviada, Inviato, Verzonden, Skickat, Sendt,
		Wysłano, Odesláno, Lähetetty, Gönderildi, Отправлено, 发送时间, 寄件日期, 送信日時, 보낸 날짜`)
	dateHeaders = setOf("Date, Datum, Fecha, Data, Dato, Дата, 日期, 日付, 날짜")
	toHeaders   = setOf("To, An, À, Para, A, Aan, Till, Til, Do, Komu, Кому, 收件人, 宛先, 받는 사람")

	// An attribution is "On DATE, NAME wrote:". Some languages put the verb before the name.
	attributionStarts = setOf("On, Am, Le, El, Em, Il, Op, Den, På, Dne, W, Dnia, 在")
	attributionVerbs  = []string{
		"wrote", "schrieb", "écrit", "escribió", "escreveu", "scritto", "schreef", "skrev", "kirjoitti", "napisał", "pisze", "napsal",
		"yazdı", "писал", "пишет", "写道", "寫道", "작성",
	}

	signatureStarts = []string{
		"sent from ", "sent with ", "sent via ", "get outlook for ", "von meinem ", "gesendet von ", "gesendet mit ", "envoyé de ",
		"envoyé depuis ", "enviado desde ", "enviado do ", "enviado de ", "inviato da ", "verzonden vanaf ", "verstuurd vanaf ",
		"skickat från ", "sendt fra ", "отправлено с", "отправлено из ", "发自我的", "iphoneから送信", "ipadから送信",
	}
	signatureDevices = []string{"phone", "ipad", "android", "ios", "galaxy", "samsung", "pixel", "blackberry", "mobile", "outlook", "mail"}
)

// findOriginal finds the mail that a reply carries below its own words.
func (d document) findOriginal() {
	doubtFrom := len(d.text)
	for l, ok := d.lineFrom(0); ok; l, ok = d.lineFrom(l.end) {
		if l.role != prose && l.role != mark || l.end-l.start <= len("wrote:") {
			continue
		}
		r := d.introduces(l)
		if start, sure, ok := d.attribution(l); ok {
			if end := d.endOfQuote(l.end); end > l.end {
				// The quote marks say how far the original goes, and the answer may be below it.
				d.set(start, end, original)
				l.end = end
				continue
			}
			l.start, r = start, doubtful
			if sure {
				r = original
			}
		}
		if r == doubtful {
			doubtFrom = min(doubtFrom, l.start)
		} else if r == original {
			d.set(l.start, len(d.text), original)
			break
		}
	}
	// A post of loop's settles a doubt: it is what the mail answers. loop puts its marker
	// first, so a marker with nothing after it is a script's signature.
	_, post, _ := strings.Cut(d.text[doubtFrom:], spec.Marker)
	settled := trim(post) != ""
	for at := doubtFrom; at < len(d.text); at++ {
		if settled {
			d.roles[at] = original
		} else if d.roles[at] == prose {
			d.roles[at] = doubtful
		}
	}
}

// introduces returns original if a divider or a block of headers starts at a line,
// doubtful if one may, and else prose.
func (d document) introduces(l line) role {
	if l.role == mark && strings.HasPrefix(l.marks, outlookRule[:8]) {
		if next, ok := d.lineFrom(l.end); ok && fromHeaders[headerName(next)] {
			return original
		} else if strings.TrimSpace(l.marks) == outlookRule {
			return doubtful
		}
	}
	if len(l.text) > maxIntroduction {
		return prose
	}
	if len(l.text) > len("原始邮件") && (strings.HasPrefix(l.text, "--") || strings.HasPrefix(l.text, "—") || strings.HasSuffix(l.text, ":")) {
		if phrase := strings.Trim(fold(l.text), "-: "); dividers[phrase] {
			// A person too may write "Original message:" above something that they paste.
			if strings.HasSuffix(l.text, ":") && phrase != "begin forwarded message" {
				return doubtful
			}
			return original
		}
	}
	if l.marks != "" || !fromHeaders[headerName(l)] {
		return prose
	}
	var dated, addressed bool
	for range 5 {
		next, ok := d.lineFrom(l.end)
		name := headerName(next)
		if !ok || len(next.text) < len("A: Al") || fromHeaders[name] {
			break
		}
		l, dated, addressed = next, dated || dateHeaders[name], addressed || toHeaders[name]
		if sentHeaders[name] || dated && addressed {
			return original
		}
	}
	if dated { // as in a patch
		return doubtful
	}
	return prose
}

// headerName returns the "From" of a line such as "From: Bob" or "**From:** Bob".
func headerName(l line) string {
	head := l.text[:min(len(l.text), 32)]
	for at, c := range head {
		if (c == ':' || c == '：') && l.role == prose {
			return trim(strings.TrimSuffix(strings.Trim(head[:at], "*"), "\u00a0"))
		}
	}
	return ""
}

// attribution reports whether a line ends "On DATE, NAME wrote:", and where that starts, since it may be wrapped.
// A mail program adds the time or an address, which makes it sure. With no date at all, it is a person's prose.
func (d document) attribution(last line) (start int, sure, ok bool) {
	if last.marks != "" || !endsInColon(last.text) || len(last.text) > maxIntroduction {
		return 0, false, false
	}
	start = last.start
	for lines := 1; ; lines++ {
		text := trim(d.text[start:last.end])
		dated, timed := hasYear(text), hasTime(text)
		addressed := strings.Contains(text, "@") && strings.Contains(text, ">")
		if (dated || timed) && len(text) >= len("On 1/5/26 wrote:") {
			word, _, _ := strings.Cut(text, " ")
			complete := dated && timed && addressed
			hasVerb := func(verb string) bool { return strings.Contains(text, verb) }
			if complete && strings.HasSuffix(text, ">:") || (complete || attributionStarts[word]) && slices.ContainsFunc(attributionVerbs, hasVerb) {
				return start, timed || addressed, true
			}
		}
		above := trim(d.text[max(start-maxIntroduction, 0):start])
		if lines == 3 || above == "" || endsInColon(above) || d.text[max(start-2, 0)] == '\n' {
			return 0, false, false
		}
		start = strings.LastIndexByte(d.text[:start-1], '\n') + 1
		if last.end-start > maxIntroduction {
			return 0, false, false
		}
	}
}

func endsInColon(s string) bool { return strings.HasSuffix(s, ":") || strings.HasSuffix(s, "：") }

// hasYear reports whether s has a year such as 2026, or the end of a date such as 1/5/26.
func hasYear(s string) bool {
	for i := 0; i+4 <= len(s); i++ {
		if isDigit(s[i]) && isDigit(s[i+2]) && isDigit(s[i+3]) && (s[i:i+2] == "20" || s[i+1] == '/') {
			return true
		}
	}
	return false
}

func hasTime(s string) bool {
	for i := 0; i+4 <= len(s); i++ {
		if s[i+1] == ':' && isDigit(s[i]) && isDigit(s[i+2]) && isDigit(s[i+3]) {
			return true
		}
	}
	return false
}

// endOfQuote returns the end of the quote that starts at an offset, or that offset if none does.
func (d document) endOfQuote(at int) int {
	for l, ok := d.lineFrom(at); ok && l.role == quote; l, ok = d.lineFrom(l.end) {
		at = l.end
	}
	return at
}

// isSignature reports whether a line is one that a mail program adds, such as "Sent from my iPhone".
func isSignature(text string) bool {
	text, _, _ = strings.Cut(text, "<http")
	if len(text) < len("sent via ") || len(text) > 80 || strings.Count(text, " ") > 7 || strings.Contains(text, ",") {
		return false
	}
	return slices.ContainsFunc(signatureStarts, func(start string) bool { return hasPrefixFold(text, start) }) &&
		slices.ContainsFunc(signatureDevices, func(device string) bool { return strings.Contains(strings.ToLower(text), device) })
}
