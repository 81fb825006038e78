#pragma once

#include <string>
#include <string_view>

// The frame of any page of ours: its style, its helpers for charts and tables, and a policy under
// which it loads nothing and runs only our own scripts.
namespace shakedown::report {

/// Some files of web/, as results/CMakeLists.txt joins them.
struct Asset {
  std::string_view text;
  std::string_view sha256;  ///< in hexadecimal
};

/// Draws the sections of `shakedown report`.
extern const Asset report_script;

struct Page {
  std::string title;  ///< text
  std::string body;   ///< HTML
  std::string data;   ///< made by the functions of page_data.hpp
  Asset script;
  bool is_synthetic = false;
};

std::string page_html(const Page& page);

/// Safe between tags and in a quoted attribute.
std::string html_text(std::string_view text);

}  // namespace shakedown::report
