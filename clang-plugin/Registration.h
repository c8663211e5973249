// The parts that register with Clang, when it is Clang that loads the plugin.

#ifndef MVX_CLANG_PLUGIN_REGISTRATION_H
#define MVX_CLANG_PLUGIN_REGISTRATION_H

namespace mvx {

void registerAttributes();
void registerAnnotator();

} // namespace mvx

#endif
