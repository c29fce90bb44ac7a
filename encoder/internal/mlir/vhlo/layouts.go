package vhlo

import "github.com/amber/amber/encoder/internal/mlir/bytecode"

// vhloOps lists every version of every op up to the newest StableHLO known. A version's attributes never change.
var vhloOps = []bytecode.Layout{
	{Ops: `abs_v1 add_v1 after_all_v1 and_v1 async_start_v1 async_done_v1 atan2_v1 bitcast_convert_v1 case_v1 cbrt_v1
		ceil_v1 clamp_v1 count_leading_zeros_v1 complex_v1 convert_v1 cosine_v1 create_token_v1 divide_v1
		dynamic_pad_v1 dynamic_reshape_v1 dynamic_update_slice_v1 exponential_minus_one_v1 exponential_v1 floor_v1
		if_v1 imag_v1 is_finite_v1 log_plus_one_v1 logistic_v1 log_v1 maximum_v1 minimum_v1 multiply_v1 negate_v1
		not_v1 optimization_barrier_v1 or_v1 partition_id_v1 popcnt_v1 power_v1 real_dynamic_slice_v1 real_v1
		remainder_v1 replica_id_v1 reshape_v1 return_v1 round_nearest_even_v1 round_nearest_afz_v1 rsqrt_v1 select_v1
		shift_left_v1 shift_right_arithmetic_v1 shift_right_logical_v1 sign_v1 sine_v1 sqrt_v1 subtract_v1 tan_v1
		tanh_v1 tuple_v1 uniform_dequantize_v1 uniform_quantize_v1 while_v1 xor_v1 compute_reshape_shape_v1
		cstr_reshapable_v1 fma_v1`},
	{Ops: "all_gather_v1 all_gather_v2", Properties: "all_gather_dim channel_id replica_groups use_global_device_ids"},
	{Ops: "all_reduce_v1 all_reduce_v2", Properties: "channel_id replica_groups use_global_device_ids"},
	{Ops: "all_to_all_v1 all_to_all_v2", Properties: "channel_id concat_dimension replica_groups split_count split_dimension"},
	{Ops: "batch_norm_grad_v1 batch_norm_inference_v1 batch_norm_training_v1", Properties: "epsilon feature_index"},
	{Ops: "broadcast_in_dim_v1", Properties: "broadcast_dimensions"},
	{Ops: "broadcast_v1", Properties: "broadcast_sizes"},
	{Ops: "call_v1", Properties: "callee"},
	{Ops: `cbrt_v2 cosine_v2 exponential_minus_one_v2 exponential_v2 log_plus_one_v2 logistic_v2 log_v2 rsqrt_v2 sine_v2
		sqrt_v2 tan_v2 tanh_v2 exp2_v1 log2_v1`, Properties: "result_accuracy"},
	{Ops: "cholesky_v1", Properties: "lower"},
	{Ops: "collective_broadcast_v1", Properties: "channel_id replica_groups"},
	{Ops: "collective_broadcast_v2", Properties: "channel_id has_dynamic_root replica_groups"},
	{Ops: "collective_reduce_v1", Properties: "channel_id has_dynamic_root replica_groups use_global_device_ids"},
	{Ops: "collective_permute_v1", Properties: "channel_id source_target_pairs"},
	{Ops: "compare_v1", Properties: "compare_type comparison_direction"},
	{Ops: "composite_v1 composite_v2", Properties: "composite_attributes decomposition name version"},
	{Ops: "concatenate_v1 get_dimension_size_v1 set_dimension_size_v1", Properties: "dimension"},
	{Ops: "constant_v1", Properties: "value"},
	{Ops: "convolution_v1 dynamic_conv_v1", Properties: `batch_group_count feature_group_count input_batch_dimension input_feature_dimension input_spatial_dimensions
		kernel_input_feature_dimension kernel_output_feature_dimension kernel_spatial_dimensions lhs_dilation
		output_batch_dimension output_feature_dimension output_spatial_dimensions padding precision_config
		rhs_dilation window_reversal window_strides`},
	{Ops: "cross-replica-sum_v1", Properties: "replica_groups"},
	{Ops: "custom_call_v1", Properties: `api_version backend_config call_target_name called_computations has_side_effect operand_layouts
		output_operand_aliases result_layouts`},
	{Ops: "custom_call_v2", Properties: `api_version backend_config call_target_name called_computations has_side_effect operand_layouts
		output_operand_aliases result_layouts result_tilings`},
	{Ops: "dot_general_v1", Properties: `lhs_batching_dimensions lhs_contracting_dimensions precision_config rhs_batching_dimensions
		rhs_contracting_dimensions`},
	{Ops: "dot_general_v2", Properties: `accumulation_type allow_imprecise_accumulation lhs_batching_dimensions lhs_component_count
		lhs_contracting_dimensions lhs_precision_type num_primitive_operations precision_config
		rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions rhs_precision_type`},
	{Ops: "dot_general_v3", Properties: `accumulation_type allow_imprecise_accumulation block_scaling_config lhs_batching_dimensions
		lhs_component_count lhs_contracting_dimensions lhs_precision_type num_primitive_operations precision_config
		rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions rhs_precision_type sparsity_config`},
	{Ops: "dot_v1", Properties: "precision_config"},
	{Ops: "dynamic_broadcast_in_dim_v1", Properties: "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions"},
	{Ops: "dynamic_conv_v2", Properties: `batch_group_count feature_group_count input_batch_dimension input_feature_dimension input_spatial_dimensions
		kernel_input_feature_dimension kernel_output_feature_dimension kernel_spatial_dimensions lhs_dilation
		output_batch_dimension output_feature_dimension output_spatial_dimensions precision_config rhs_dilation
		window_reversal window_strides`},
	{Ops: "dynamic_gather_v1", Properties: "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims start_index_map"},
	{Ops: "dynamic_gather_v2", Properties: `collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims start_index_map
		start_indices_batching_dims`},
	{Ops: "dynamic_iota_v1 iota_v1", Properties: "iota_dimension"},
	{Ops: "dynamic_slice_v1", Properties: "slice_sizes"},
	{Ops: "einsum_v1 unary_einsum_v1", Properties: "einsum_config"},
	{Ops: "fft_v1", Properties: "fft_length fft_type"},
	{Ops: "func_v1", Properties: "arg_attrs function_type res_attrs sym_name sym_visibility"},
	{Ops: "gather_v1", Properties: "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims slice_sizes start_index_map"},
	{Ops: "gather_v2", Properties: `collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims slice_sizes
		start_index_map start_indices_batching_dims`},
	{Ops: "get_tuple_element_v1", Properties: "index"},
	{Ops: "infeed_v1", Properties: "infeed_config layout"},
	{Ops: "map_v1 reduce_v1 reverse_v1", Properties: "dimensions"},
	{Ops: "outfeed_v1", Properties: "outfeed_config"},
	{Ops: "pad_v1", Properties: "edge_padding_high edge_padding_low interior_padding"},
	{Ops: "recv_v1 send_v1", Properties: "channel_id channel_type is_host_transfer"},
	{Ops: "recv_v2 send_v2", Properties: "channel_id channel_type is_host_transfer source_target_pairs"},
	{Ops: "reduce_precision_v1", Properties: "exponent_bits mantissa_bits"},
	{Ops: "reduce_scatter_v1", Properties: "channel_id replica_groups scatter_dimension use_global_device_ids"},
	{Ops: "reduce_window_v1", Properties: "base_dilations padding window_dilations window_dimensions window_strides"},
	{Ops: "rng_bit_generator_v1", Properties: "rng_algorithm"},
	{Ops: "rng_v1", Properties: "rng_distribution"},
	{Ops: "scatter_v1", Properties: `index_vector_dim indices_are_sorted inserted_window_dims scatter_dims_to_operand_dims unique_indices
		update_window_dims`},
	{Ops: "scatter_v2", Properties: `index_vector_dim indices_are_sorted input_batching_dims inserted_window_dims scatter_dims_to_operand_dims
		scatter_indices_batching_dims unique_indices update_window_dims`},
	{Ops: "select_and_scatter_v1", Properties: "padding window_dimensions window_strides"},
	{Ops: "slice_v1", Properties: "limit_indices start_indices strides"},
	{Ops: "sort_v1", Properties: "dimension is_stable"},
	{Ops: "torch_index_select_v1", Properties: "batch_dims dim"},
	{Ops: "transpose_v1", Properties: "permutation"},
	{Ops: "triangular_solve_v1", Properties: "left_side lower transpose_a unit_diagonal"},
	{Ops: "trace_v1", Properties: "tag"},
}

// stablehloOps lists the attributes of StableHLO's own ops in that version. Unlike VHLO's, they may change.
var stablehloOps = []bytecode.Layout{
	{Ops: "constant", Properties: "value"},
	{Ops: "iota dynamic_iota", Properties: "iota_dimension"},
	{Ops: "cbrt cosine exp2 exponential exponential_minus_one log log2 log_plus_one logistic rsqrt sine sqrt tan tanh", Properties: "result_accuracy?"},
	{Ops: "infeed", Properties: "infeed_config? layout?"},
	{Ops: "outfeed", Properties: "outfeed_config?"},
	{Ops: "send recv", Properties: "channel_handle is_host_transfer? source_target_pairs?"},
	{Ops: "all_gather", Properties: "all_gather_dim channel_handle? replica_groups use_global_device_ids?"},
	{Ops: "all_reduce", Properties: "channel_handle? replica_groups use_global_device_ids?"},
	{Ops: "reduce_scatter", Properties: "channel_handle? replica_groups scatter_dimension use_global_device_ids?"},
	{Ops: "all_to_all", Properties: "channel_handle? concat_dimension replica_groups split_count split_dimension"},
	{Ops: "collective_broadcast", Properties: "channel_handle? has_dynamic_root? replica_groups"},
	{Ops: "collective_reduce", Properties: "channel_handle? has_dynamic_root? replica_groups use_global_device_ids?"},
	{Ops: "collective_permute", Properties: "channel_handle? source_target_pairs"},
	{Ops: "cross-replica-sum", Properties: "replica_groups"},
	{Ops: "reduce map reverse", Properties: "dimensions"},
	{Ops: "get_tuple_element", Properties: "index"},
	{Ops: "compare", Properties: "compare_type? comparison_direction"},
	{Ops: "slice", Properties: "limit_indices start_indices strides"},
	{Ops: "dynamic_slice", Properties: "slice_sizes"},
	{Ops: "batch_norm_grad batch_norm_inference batch_norm_training", Properties: "epsilon feature_index"},
	{Ops: "broadcast", Properties: "broadcast_sizes"},
	{Ops: "broadcast_in_dim", Properties: "broadcast_dimensions"},
	{Ops: "dynamic_broadcast_in_dim", Properties: "broadcast_dimensions known_expanding_dimensions? known_nonexpanding_dimensions?"},
	{Ops: "cholesky", Properties: "lower?"},
	{Ops: "concatenate get_dimension_size set_dimension_size", Properties: "dimension"},
	{Ops: "composite", Properties: "composite_attributes? decomposition name version?"},
	{Ops: "convolution", Properties: `batch_group_count dimension_numbers feature_group_count lhs_dilation? padding? precision_config? rhs_dilation?
		window_reversal? window_strides?`},
	{Ops: "dynamic_conv", Properties: `batch_group_count dimension_numbers feature_group_count lhs_dilation? precision_config? rhs_dilation?
		window_reversal? window_strides?`},
	{Ops: "custom_call", Properties: `api_version? backend_config? call_target_name called_computations? has_side_effect? operand_layouts?
		output_operand_aliases? result_layouts? result_tilings?`},
	{Ops: "dot", Properties: "precision_config?"},
	{Ops: "dot_general", Properties: "algorithm? block_scaling_config? dot_dimension_numbers precision_config? sparsity_config?"},
	{Ops: "einsum unary_einsum", Properties: "einsum_config"},
	{Ops: "fft", Properties: "fft_length fft_type"},
	{Ops: "gather", Properties: "dimension_numbers indices_are_sorted? slice_sizes"},
	{Ops: "dynamic_gather", Properties: "dimension_numbers indices_are_sorted?"},
	{Ops: "scatter", Properties: "indices_are_sorted? scatter_dimension_numbers unique_indices?"},
	{Ops: "select_and_scatter", Properties: "padding? window_dimensions? window_strides?"},
	{Ops: "sort", Properties: "dimension? is_stable?"},
	{Ops: "pad", Properties: "edge_padding_high edge_padding_low interior_padding"},
	{Ops: "transpose", Properties: "permutation"},
	{Ops: "triangular_solve", Properties: "left_side lower transpose_a unit_diagonal"},
	{Ops: "reduce_window", Properties: "base_dilations? padding? window_dilations? window_dimensions window_strides?"},
	{Ops: "torch_index_select", Properties: "batch_dims dim"},
	{Ops: "rng", Properties: "rng_distribution"},
	{Ops: "rng_bit_generator", Properties: "rng_algorithm"},
	{Ops: "reduce_precision", Properties: "exponent_bits mantissa_bits"},

	// As they were before.
	{Ops: "collective_broadcast", Properties: "channel_handle? replica_groups"},
	{Ops: "custom_call", Properties: `api_version? backend_config? call_target_name called_computations? has_side_effect?
		operand_layouts? output_operand_aliases? result_layouts?`},
	{Ops: "dot_general", Properties: "algorithm? dot_dimension_numbers precision_config?"},
	{Ops: "dot_general", Properties: "dot_dimension_numbers precision_config?"},
	{Ops: "send recv", Properties: "channel_handle is_host_transfer?"},
}
