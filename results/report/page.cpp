#include "results/report/page.hpp"

#include <map>

#include "core/base/text.hpp"
#include "results/report/page_data.hpp"

namespace shakedown::report {

#include "assets.inc"

namespace {

std::string allowance_for(const Asset& script) {
  constexpr int hexadecimal = 16;
  std::string bytes;
  for (Count i = 0; i < script.sha256.size(); i += 2) {
    const std::string digits(script.sha256.substr(i, 2));
    bytes.push_back(static_cast<char>(std::stoi(digits, nullptr, hexadecimal)));
  }
  return "'sha256-" + base64(bytes) + "'";
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&':
        html += "&amp;";
        break;
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      case '"':
        html += "&quot;";
        break;
      case '\'':
        html += "&#39;";
        break;
      default:
        html += letter;
    }
  }
  return html;
}

std::string page_html(const Page& page) {
  const std::string title = html_text(page.title);
  const std::string allowed = allowance_for(helper_script) + " " + allowance_for(page.script);
  const std::map<std::string_view, std::string_view> slots{
      {"title", title},
      {"allowed_scripts", allowed},
      {"style", page_style.text},
      {"kind", page.is_synthetic ? "synthetic" : "measured"},
      {"banner", page.is_synthetic
                     ? R"(<p class="banner"><b>SYNTHETIC DATA.</b> Nothing here was measured: )"
                       "the fleet and its faults are made up.</p>"
                     : ""},
      {"body", page.body},
      {"data", page.data},
      {"helpers", helper_script.text},
      {"script", page.script.text}};
  std::string html;
  std::string_view rest = page_template.text;
  for (Count open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const Count close = rest.find("}}", open);
    html.append(rest.substr(0, open)).append(slots.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  return html.append(rest);
}

}  // namespace shakedown::report
