# For `stubscope record --publish ruby`. Ruby loads this in place of RubyGems, before the program.
# YJIT takes its options only at the start, so a Ruby that knows them starts again with them.
folder = File.dirname(__FILE__)
$LOAD_PATH.delete(folder)

begin
  program = File.readlink("/proc/self/exe")
  name, *arguments = File.binread("/proc/self/cmdline").chomp("\0").split("\0", -1)
  options = arguments.first(arguments.size - ARGV.size) # and the script
  has_flag = ->(flags) { options.any? { |option| option =~ /\A-[acdlnpsvw0-9]*#{flags}/ } }

  knows_options = defined?(RubyVM::YJIT) && RubyVM::YJIT.respond_to?(:enable)
  # A script from a pipe cannot be read twice, nor may the folder be changed twice.
  has_file = File.file?(options.last.to_s) && options[-2] != "-r"
  can_restart = File.basename(program).start_with?("ruby") && (has_file || has_flag.("[eS]")) &&
                !has_flag.("([CX]|x.)")
  has_chosen = [*options, ENV["RUBYOPT"].to_s.b].any? { |text| text =~ /--yjit-perf|--zjit/ } ||
               RUBY_DESCRIPTION =~ /\+[^Y]JIT/

  if knows_options && can_restart && !has_chosen
    # The first marks them as ours. Without the third, they would turn on a JIT that was off.
    ours = ["--yjit-perf=fp", "--yjit-perf", "--yjit-disable", "-r#{folder}/quiet_yjit.rb"]
    ours << "-r#{folder}/enable_yjit.rb" if RUBY_DESCRIPTION.include?("+YJIT")
    exec([program, name], *ours, *arguments)
  end
rescue StandardError
  # The program runs without names.
end

require "rubygems"
