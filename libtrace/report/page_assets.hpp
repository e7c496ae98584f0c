#pragma once

// The files of libtrace/report/page, as embed_page.cmake joins them.

namespace ludus::trace {

struct PageAsset {
  const char* text;
  const char* hash;
};

extern const PageAsset kPageStyle;
extern const PageAsset kPageScript;

}  // namespace ludus::trace
