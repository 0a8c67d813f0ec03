# As YJIT is turned on, it prints its perf map's path on standard output, which is the program's.
RubyVM::YJIT.singleton_class.prepend(Module.new do
  def enable(**options)
    return super if enabled? || STDOUT.closed?
    begin
      stdout = STDOUT.dup
      File.open(File::NULL, "w") { |null| STDOUT.reopen(null) }
      super
    ensure
      STDOUT.reopen(stdout) && stdout.close if stdout
    end
  end
end)
