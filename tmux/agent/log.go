package agent

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/host"
)

// Log returns what a transcript's whole lines say from an offset on, up to the Host's limits.
func (p *Profile) Log(path string, offset int64) (log spec.Log, _ error) {
	log.Next = spec.LogPosition{Transcript: path, Offset: offset}
	info, err := os.Stat(path)
	switch {
	case p.log == nil, errors.Is(err, fs.ErrNotExist):
		return log, nil
	case err != nil:
		return log, err
	case !info.Mode().IsRegular():
		return log, fmt.Errorf("%s is not a regular file", path)
	case offset < 0 || info.Size() < offset: // it was rewritten
		log.Next.Offset = 0
	}
	file, err := os.Open(path)
	if err != nil {
		return log, err
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, log.Next.Offset, info.Size()))
	for size := 0; !log.More; log.More = size >= host.MaxLogText || len(log.Lines) >= host.MaxLogLines/2 {
		text, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return log, err
		}
		log.Next.Offset += int64(len(text))
		line := gjson.ParseBytes(text)
		for _, found := range p.log(line) {
			found.At, found.Text = line.Get("timestamp").Time(), strings.ToValidUTF8(found.Text[:min(len(found.Text), host.MaxLogText)], "")
			if strings.TrimSpace(found.Text) != "" && len(log.Lines) < host.MaxLogLines {
				log.Lines, size = append(log.Lines, found), size+len(found.Text)
			}
		}
	}
	return log, nil
}

func logged(kind spec.LogKind, id string, texts ...string) []spec.LogLine {
	return []spec.LogLine{{ID: id, Kind: kind, Text: strings.Join(texts, "\n")}}
}

// toolLine shows a call by its command, or by the file that it is about, or else by all of its input.
func toolLine(id, tool string, input gjson.Result) spec.LogLine {
	text := cmp.Or(input.Get("command").Str, input.Get("cmd").Str, input.Get("file_path").Str, input.Str, input.Get("@ugly").Raw, "{}")
	return spec.LogLine{ID: id, Kind: spec.LogRan, Tool: tool, Text: text}
}

func claudeLog(line gjson.Result) (lines []spec.LogLine) {
	if line.Get("type").Str != "assistant" {
		if line.Get("isMeta").Bool() {
			return nil
		}
		return logged(spec.LogPrompt, "", readClaude(line).prompts...)
	}
	for _, block := range line.Get("message.content").Array() {
		switch text := block.Get("text").Str; block.Get("type").Str {
		case "text": // the blocks of one message come in lines of their own
			lines = append(lines, logged(spec.LogSaid, fmt.Sprint(line.Get("message.id").Str, "-", crc32.ChecksumIEEE([]byte(text))), text)...)
		case "tool_use":
			lines = append(lines, toolLine(block.Get("id").Str, block.Get("name").Str, block.Get("input")))
		}
	}
	return lines
}

func codexLog(line gjson.Result) []spec.LogLine {
	item := line.Get("payload")
	switch kind, role := item.Get("type").Str, item.Get("role").Str; {
	case line.Get("type").Str != "response_item":
	case kind == "function_call":
		return []spec.LogLine{toolLine(item.Get("call_id").Str, item.Get("name").Str, gjson.Parse(item.Get("arguments").Str))}
	case kind == "custom_tool_call":
		return []spec.LogLine{toolLine(item.Get("call_id").Str, item.Get("name").Str, item.Get("input"))}
	case role == "assistant":
		return logged(spec.LogSaid, "", texts(item.Get("content"))...)
	case role == "user":
		return logged(spec.LogPrompt, "", texts(item.Get("content"))...)
	}
	return nil
}

// geminiLog gives each line its id, as Gemini writes a message again whenever its calls change.
func geminiLog(line gjson.Result) (lines []spec.LogLine) {
	switch id := line.Get("id").Str; line.Get("type").Str {
	case "user":
		return logged(spec.LogPrompt, id, texts(line.Get("content"))...)
	case "gemini", "error":
		lines = logged(spec.LogSaid, id, texts(line.Get("content"))...)
		for _, call := range line.Get("toolCalls").Array() {
			lines = append(lines, toolLine(call.Get("id").Str, call.Get("name").Str, call.Get("args")))
		}
	}
	return lines
}
