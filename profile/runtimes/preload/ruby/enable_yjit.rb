# For a Ruby that was started with YJIT on. In 3.3 this would crash while RubyGems loads.
RubyVM::YJIT.enable
